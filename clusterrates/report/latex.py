"""Tables as AASTeX deluxetables, in plain ASCII that needs no further package."""

import textwrap
import unicodedata

from clusterrates.report.blocks import Cell, Estimate, Row, Table
from clusterrates.report.text import sentences

_ROWS_ON_A_PAGE = 36
_NUMBERS_ACROSS = 7
_MATH = {
    **{letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"},
    **{digit: f"_{value}" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: f"^{value}" for value, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{"Γ": r"\Gamma", "Δ": r"\Delta", "λ": r"\lambda", "⊕": r"_\oplus", "†": r"^\dagger", "‡": r"^\ddagger"},
    **{"−": "-", "⁻": "^-", "±": r"\pm", "×": r"\times", "∞": r"\infty"},
    **{"<": "<", ">": ">", "|": "|", "≤": r"\leq", "≥": r"\geq"},
}
_REPLACEMENTS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After the end of a row, [ and * would be read as its options.
    **{character: f"{{{character}}}" for character in "[]*`-"},
    **{character: f"\\ensuremath{{{{}}{math}}}" for character, math in _MATH.items()},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", '"': "''"},
    **{"–": "--", "—": "---", "ø": r"{\o}", "Ø": r"{\O}", "ß": r"{\ss}", "ł": r"{\l}", "Ł": r"{\L}"},
}
# Unicode's combining accents, and LaTeX's command for each.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def escape(text: str) -> str:
    """The text as it reads. A character that pdflatex has no glyph for is given by its code point."""
    one_line = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(map(_character, one_line))


def _character(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"{{\\{_ACCENTS[accents[0]]}{{{letter}}}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def deluxetable(table: Table, caveat: str) -> str:
    """The table's LaTeX. One too wide for a page goes on in further tables, which repeat its text columns."""
    labels = list(range(table.text_columns))
    numbers = list(range(table.text_columns, len(table.header)))
    note = sentences(caveat, table.note)
    caption = rf"{escape(table.title)}\label{{tab:{table.name}}}"
    parts = []
    for start in range(0, max(len(numbers), 1), _NUMBERS_ACROSS):
        parts.append(_part(table, labels + numbers[start : start + _NUMBERS_ACROSS], caption, note))
        caption = f"{escape(table.title)} (continued)"
    return "".join(parts)


def _part(table: Table, columns: list[int], caption: str, note: str) -> str:
    alignment = "".join("l" if column < table.text_columns else "c" for column in columns)
    heads = (rf"\colhead{{{_stacked(table.header[column], 14, 'c')}}}" for column in columns)
    lines = [r"\startlongtable"] if len(table.rows) > _ROWS_ON_A_PAGE else []
    lines += [
        rf"\begin{{deluxetable*}}{{{alignment}}}",
        r"\tabletypesize{\scriptsize}",
        rf"\tablecaption{{{caption}}}",
        rf"\tablehead{{{' & '.join(heads)}}}",
        r"\startdata",
        *(_row(row, columns) for row in table.rows),
        r"\enddata",
    ]
    if note:
        lines.append(rf"\tablecomments{{{escape(note)}}}")
    return "\n".join([*lines, r"\end{deluxetable*}"]) + "\n"


def _row(row: Row, columns: list[int]) -> str:
    if row.kind == "heading":
        return rf"\hline \multicolumn{{{len(columns)}}}{{c}}{{{escape(str(row.cells[0]))}}} \\ \hline"
    return " & ".join(_cell(row.cells[column]) for column in columns) + r" \\"


def _stacked(text: str, width: int, alignment: str) -> str:
    """The text in lines of at most `width` characters."""
    lines = [escape(line) for line in textwrap.wrap(text, width)]
    if len(lines) <= 1:
        return "".join(lines)
    return rf"\shortstack[{alignment}]{{" + r"\\".join(lines) + "}"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        return f"${_number(cell.median)}{{}}^{{+{_number(cell.plus)}}}_{{-{_number(cell.minus)}}}${escape(cell.mark)}"
    return _stacked(cell, 50, "l")


def _number(number: str) -> str:
    """For math mode, where a bare comma would be followed by a space."""
    return escape(number.replace("−", "-")).replace("{-}", "-").replace(",", "{,}")
