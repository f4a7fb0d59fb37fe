"""The files that decide what runs later, for the rules and the sandbox that guard them."""

# In a workspace. Writing one asks, and the sandbox keeps it read-only.
RUNS_LATER = (
    ".tui-agent",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".codex",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".mcp.json",
)
# In our own folders, as a pattern. No mode and no rule lets an agent write these.
THE_USERS_ALONE = r"(?i)operator\.md|hooks\.json|projects/[^/]+/trust\.json"
