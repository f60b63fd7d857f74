from codegen.cpp.literals import comment, string_literal


def test_a_string_literal_holds_any_text():
    assert string_literal('"\\\n\x001é??/') == r'"\"\\\012\0001\303\251?\?/"'


def test_a_comment_stays_on_its_line():
    assert comment("a\nb\u202ec\\") == r"a\nb\u202ec\."
