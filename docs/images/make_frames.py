#!/usr/bin/env python3
"""Draw the frame on lesson 10's page, and find its edges. Usage: make_frames.py LESSON_10_PROGRAM [FOLDER]"""

import io
import random
import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw


def draw_frame() -> Image.Image:
    """A house among hills, with a smooth sky that has no edges, and grain for the blur to remove."""
    size = (401, 225)
    frame = Image.linear_gradient("L").resize(size).point(lambda grey: 130 + grey // 3)
    draw = ImageDraw.Draw(frame)
    draw.ellipse((305, 22, 357, 74), fill=240)
    draw.polygon([(0, 170), (0, 130), (70, 60), (125, 115), (165, 85), (250, 170)], fill=95)
    draw.ellipse((-150, 155, 560, 330), fill=45)
    draw.rectangle((250, 125, 330, 185), fill=230)
    draw.polygon([(240, 125), (290, 88), (340, 125)], fill=70)
    draw.rectangle((262, 148, 280, 185), fill=100)
    draw.rectangle((296, 140, 318, 160), fill=100)
    grain = Image.frombytes("L", size, random.Random(0).randbytes(size[0] * size[1]))
    return ImageChops.add(frame, grain.point(lambda grey: grey // 64 * 8), offset=-12)


def main() -> None:
    program, folder = sys.argv[1], Path(sys.argv[2]) if sys.argv[2:] else Path(__file__).parent
    frame = draw_frame()
    pgm = io.BytesIO()
    frame.save(pgm, "ppm")
    command = [program, "--input", "-", "--output", "-"]
    edges = subprocess.run(command, input=pgm.getvalue(), stdout=subprocess.PIPE, check=True).stdout
    frame.save(folder / "frame-before.png")
    Image.open(io.BytesIO(edges)).save(folder / "frame-after.png")


if __name__ == "__main__":
    main()
