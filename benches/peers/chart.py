"""Draws docs/speed.svg from the first table of figures in docs/benchmarks.md."""

from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
LEFT, WIDTH, PITCH = 190, 380, 26


def speeds() -> dict[str, float]:
    """Each loader's speed on `train` from disk, as a multiple of the tuned DataLoader's."""
    lines = (DOCS / "benchmarks.md").read_text().splitlines()
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]
    ratios = {(row[1], row[3]): row[5].split()[0] for row in rows if row[:1] == ["disk"]}
    ours = float(ratios["train", "torch-tuned"])
    return {
        "forebay, with a seek index": float(ratios["train`, `--flags=--seek-index", "torch-tuned"]),
        "forebay": ours,
        "FFCV, on re-encoded files": ours / float(ratios["train", "ffcv-jpeg"]),
        "PyTorch, tuned": 1.0,
        "DALI, on the CPU": ours / float(ratios["train", "dali-tuned"]),
        "PyTorch with Pillow": ours / float(ratios["train", "torch-pil"]),
    }


def main() -> None:
    bars = sorted(speeds().items(), key=lambda bar: -bar[1])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}"'
        f' height="{PITCH * len(bars) + 44}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Training images a second, on two cores</text>',
    ]
    for number, (name, speed) in enumerate(bars):
        top, width = 36 + PITCH * number, round(WIDTH * speed / bars[0][1])
        colour = "#1f6feb" if name.startswith("forebay") else "#9aa4af"
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{width}" height="19" fill="{colour}"/>',
            f'<text x="{LEFT + width + 6}" y="{top + 14}">{speed:.1f}&#215;</text>',
        ]
    (DOCS / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
