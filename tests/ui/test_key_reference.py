from docs.generate.keys import PAGE, page


def test_the_page_of_keys_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run python -m docs.generate.keys"
