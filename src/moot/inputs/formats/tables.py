"""Rows of cells into a Markdown pipe table."""

from moot.inputs.document import Budget

MAX_SPAN = 1000


def pipe_table(rows: list[list[str]], budget: Budget) -> str:
    """The first row is the header. Empty rows go, and short ones are filled out."""
    rows = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    rows = [row for row in rows if any(row)]
    if not rows:
        return ""
    width = max(map(len, rows))
    budget.require(width * len(rows))  # one wide row would otherwise fill the memory with padding
    titles = []
    while len(rows) > 2 and _is_title(rows[0], width):
        titles.append(rows.pop(0)[0])
    rows.insert(1, ["---"] * width)
    lines = (f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)
    return "\n\n".join([*titles, "\n".join(lines)])


def _is_title(row: list[str], width: int) -> bool:
    """One cell across the whole table names it, and the header comes below."""
    return width > 1 and (len(row) == 1 or row == [row[0]] * width)


def spread(text: str) -> str:
    """What the other places of a merged cell hold: a label repeats, a figure counts once."""
    return text if any(char.isalpha() for char in text) or is_year(text) else ""


def is_year(text: str) -> bool:
    return len(text) == 4 and text.isdecimal() and text.startswith(("19", "20"))
