"""Tables as AASTeX deluxetables, in plain ASCII."""

import textwrap
import unicodedata

from clusterrates.report.blocks import Cell, Estimate, Row, Table
from clusterrates.report.text import sentences

_ROWS_ON_A_PAGE, _NUMBERS_ACROSS = 36, 7
_MATH = {
    **{letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"},
    **{digit: f"_{value}" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{"Γ": r"\Gamma", "Δ": r"\Delta", "⊕": r"_\oplus", "†": r"^\dagger", "‡": r"^\ddagger", "λ": r"\lambda"},
    "∞": r"\infty",
    **{"−": "-", "<": "<", ">": ">", "|": "|", "±": r"\pm", "×": r"\times", "≤": r"\leq", "≥": r"\geq", "²": "^2"},
}
_REPLACEMENTS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After the end of a row, [ and * would be read as its options.
    **{character: f"{{{character}}}" for character in "[]*`-"},
    **{character: f"\\ensuremath{{{{}}{math}}}" for character, math in _MATH.items()},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", '"': "''"},
    **{"–": "--", "—": "---", "ø": r"{\o}", "Ø": r"{\O}", "ß": r"{\ss}", "ł": r"{\l}", "Ł": r"{\L}"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def escape(text: str) -> str:
    """The text as it reads. A character that pdflatex has no glyph for is given by its code point."""
    return "".join(map(_character, " ".join(unicodedata.normalize("NFC", text).split())))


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
    """A table too wide for a page goes on in further tables, which repeat its text columns."""
    labels, numbers = range(table.text_columns), range(table.text_columns, len(table.header))
    parts = [numbers[first : first + _NUMBERS_ACROSS] for first in range(0, len(numbers) or 1, _NUMBERS_ACROSS)]
    captions = [
        rf"{escape(table.title)}\label{{tab:{table.name}}}",
        *[f"{escape(table.title)} (continued)"] * (len(parts) - 1),
    ]
    return "".join(
        _part(table, [*labels, *part], caption, sentences(caveat, table.note))
        for part, caption in zip(parts, captions, strict=True)
    )


def _part(table: Table, columns: list[int], caption: str, note: str) -> str:
    alignment = "".join("l" if column < table.text_columns else "c" for column in columns)
    lines = [
        r"\startlongtable" * (len(table.rows) > _ROWS_ON_A_PAGE),
        rf"\begin{{deluxetable*}}{{{alignment}}}",
        r"\tabletypesize{\scriptsize}",
        rf"\tablecaption{{{caption}}}",
        r"\tablehead{"
        + " & ".join(rf"\colhead{{{_stacked(table.header[column], 14, 'c')}}}" for column in columns)
        + "}",
        r"\startdata",
        *(_row(row, columns) for row in table.rows),
        r"\enddata",
        note and rf"\tablecomments{{{escape(note)}}}",
        r"\end{deluxetable*}",
    ]
    return "\n".join(filter(None, lines)) + "\n"


def _row(row: Row, columns: list[int]) -> str:
    if row.kind == "heading":
        return rf"\hline \multicolumn{{{len(columns)}}}{{c}}{{{escape(str(row.cells[0]))}}} \\ \hline"
    return " & ".join(_cell(row.cells[column]) for column in columns) + r" \\"


def _stacked(text: str, width: int, alignment: str) -> str:
    lines = [escape(line) for line in textwrap.wrap(text, width)]
    return rf"\shortstack[{alignment}]{{" + r"\\".join(lines) + "}" if len(lines) > 1 else "".join(lines)


def _cell(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        numbers = f"${cell.median}^{{+{cell.plus}}}_{{-{cell.minus}}}$"
        return numbers.replace("−", "-").replace(",", "{,}") + escape(cell.mark)
    return _stacked(cell, 50, "l")
