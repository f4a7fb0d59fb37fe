import pytest

from tui_agent.domain.errors import Refusal
from tui_agent.domain.markup import without_markup
from tui_agent.domain.plan_edits import (
    AddTask,
    EditTask,
    RemoveTask,
    StepDraft,
    TaskDraft,
    create_plan,
    edit_plan,
)


def draft(task_id="", **fields):
    return TaskDraft("Title", "Goal", "Done", task_id, **fields)


def plan_of(*steps):
    return create_plan("Plan", "Goal", [StepDraft("Step", tasks=tasks) for tasks in steps])


def test_a_verify_command_is_shown_with_its_backticks():
    verify = "test `wc -l < out` = 3"

    assert verify in without_markup(plan_of((draft(verify=verify),)).as_markdown())


def test_tasks_without_ids_get_them_and_only_the_first_step_is_ready():
    plan = plan_of((draft(), draft("named")), (draft(),))

    assert [task.id for task in plan.tasks] == ["s1_t1", "named", "s2_t1"]
    assert [task.id for task in plan.ready] == ["s1_t1", "named"]
    assert [plan.step_status(step) for step in plan.steps] == ["active", "pending"]


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ([(draft("a"), draft("a"))], "Two tasks"),
        ([(draft("../up"),)], "cannot be a task id"),
        ([(draft("a", depends_on=("b",)),)], "not in the plan"),
        ([(draft("a", depends_on=("b",)), draft("b", depends_on=("a",)))], "cycle"),
        ([(draft("a", depends_on=("b",)),), (draft("b"),)], "later step"),
    ],
)
def test_an_impossible_plan_is_refused(steps, complaint):
    with pytest.raises(Refusal, match=complaint):
        plan_of(*steps)


def test_an_edit_needs_the_current_revision():
    plan = edit_plan(plan_of((draft("a"),)), 1, [EditTask("a", goal="New"), AddTask("s1", draft())])

    assert (plan.revision, plan.task("a").goal, len(plan.tasks)) == (2, "New", 2)
    with pytest.raises(Refusal, match="revision 2, not 1"):
        edit_plan(plan, 1, [RemoveTask("a")])
