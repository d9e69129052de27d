"""Derive aaa/text/data/han_shapes.txt from a font (Debian: fonts-noto-cjk).

python scripts/build_han_shapes.py /usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc

A line is one of GB 2312's 3,755 common characters, then those of GB 2312 that are drawn most like it.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

TABLE = Path(__file__).resolve().parent.parent / "aaa/text/data/han_shapes.txt"
SIMPLIFIED_FACE, SIZE, COMMON = 2, 40, 3755
NEIGHBOURS, MIN_CORRELATION = 3, 0.75


def main(font_file: str) -> None:
    codes = (bytes((row, cell)) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    chars = [char for code in codes if len(char := code.decode("gb2312", errors="ignore")) == 1]
    font, glyphs = ImageFont.truetype(font_file, SIZE, index=SIMPLIFIED_FACE), []
    for char in chars:
        image = Image.new("L", (SIZE, SIZE))
        ImageDraw.Draw(image).text((SIZE / 2, SIZE / 2), char, fill=255, font=font, anchor="mm")
        # The blur forgives a stroke that has moved a little.
        glyphs.append(gaussian_filter(np.asarray(image, dtype=np.float32), 1.2).ravel())
    alike, lines = np.corrcoef(glyphs, dtype=np.float32), []
    for char, row in zip(chars[:COMMON], alike, strict=False):
        nearest = np.argsort(-row, kind="stable")[1 : NEIGHBOURS + 1]
        lines.append(char + "".join(chars[at] for at in nearest if row[at] >= MIN_CORRELATION) + "\n")
    TABLE.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
