"""Draws docs/speed.svg from the table of kinds of picture in docs/benchmarks.md."""

from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/benchmarks.md"
HEADING = "| Files | forebay, images/s |"
LEFT, WIDTH, TOP, PITCH = 180, 400, 62, 42
SERIES = [("decoding every file", 2, "#1f6feb"), ("with the pixel cache", 3, "#9cc3f5")]


def split_manual() -> tuple[list[str], list[str], list[str]]:
    """The lines before the table's rows, the rows, and the lines after them."""
    lines = MANUAL.read_text().split("\n")
    start = next(place for place, line in enumerate(lines) if line.startswith(HEADING)) + 2
    end = lines.index("", start)
    return lines[:start], lines[start:end], lines[end:]


def main() -> None:
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in split_manual()[1]]
    unit = WIDTH / max(float(row[3].split()[0]) for row in rows)
    height = TOP + PITCH * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}"'
        f' height="{height + 20}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Training images a second, on two cores</text>',
    ]
    for number, row in enumerate(rows):
        top = TOP + PITCH * number + 20
        parts.append(f'<text x="{LEFT - 8}" y="{top}" text-anchor="end">{row[0]}</text>')
    for place, (name, column, colour) in enumerate(SERIES):
        parts += [
            f'<rect x="{LEFT + 170 * place}" y="35" width="13" height="13" fill="{colour}"/>',
            f'<text x="{LEFT + 170 * place + 19}" y="46">{name}</text>',
        ]
        for number, row in enumerate(rows):
            ratio, top = float(row[column].split()[0]), TOP + PITCH * number + 16 * place
            width = round(unit * ratio)
            parts += [
                f'<rect x="{LEFT}" y="{top}" width="{width}" height="15" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6}" y="{top + 12}">{ratio:.1f}&#215;</text>',
            ]
    peer = LEFT + round(unit)
    parts += [
        f'<path d="M{peer} {TOP - 4}V{height}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{peer + 5}" y="{height + 8}">a tuned PyTorch DataLoader</text>',
    ]
    MANUAL.with_name("speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
