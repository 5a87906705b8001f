"""Lesson 10 as a tool: --input and --output."""

import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from cli.paths import ROOT

SMOOTH, SLOPE = np.array([1, 2, 1]), np.array([-1, 0, 1])


def edges(frame, level=24):
    def convolve(image, weights):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image.astype(int), 1, mode="edge"), (3, 3))
        return (windows * weights).sum(axis=(2, 3))

    blurred = (convolve(frame, np.outer(SMOOTH, SMOOTH)) + 8) // 16
    gradient = abs(convolve(blurred, np.outer(SMOOTH, SLOPE))) + abs(convolve(blurred, np.outer(SLOPE, SMOOTH)))
    return np.where(gradient // 4 >= level, 255, 0).astype(np.uint8)


def noise(*sizes):
    source = random.Random(1)
    return [np.frombuffer(source.randbytes(w * h), np.uint8).reshape(h, w) for w, h in sizes]


def pgm(frames, comment=""):
    return b"".join(f"P5\n{comment}{f.shape[1]} {f.shape[0]}\n255\n".encode() + f.tobytes() for f in frames)


@pytest.fixture(params=["sim", pytest.param("real", marks=pytest.mark.gpu)])
def program(request, built):
    return built(f"lessons/10-endless-pipeline-{request.param}")


def process(program, *options, source="-", target="-", stdin=b""):
    command = [program, "--input", source, "--output", target, *map(str, options)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=60, check=False)


@pytest.mark.parametrize("slots", [1, 2, 4, 16])
@pytest.mark.parametrize("count", [0, 1, 4, 9])
def test_every_frame_comes_back_in_order(program, slots, count):
    frames = noise(*[(37, 19)] * count)
    done = process(program, "--slots", slots, stdin=pgm(frames))
    assert done.returncode == 0, done.stderr
    assert done.stdout == pgm(map(edges, frames))


def test_odd_and_changing_sizes_with_comments_between_files(program, tmp_path):
    frames = noise((1, 1), (1, 70), (70, 1), (33, 9), (33, 9), (9, 33), (32, 8), (65535, 1))
    source, target = tmp_path / "vidéo 1.pgm", tmp_path / "edges 1.pgm"
    source.write_bytes(pgm(frames, "# made by a camera\n"))
    done = process(program, "--threshold", 30, source=source, target=target)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"Wrote 8 whole frames.\n")
    assert target.read_bytes() == pgm(edges(frame, 30) for frame in frames)


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (b"P5\n20 10\n255\nabc", b"truncated"),
        (b"P5\n20 1", b"truncated"),
        (b"P5\n20 10\n65535\n" + bytes(400), b"unsupported depth"),
        (b"P5\n2000000 2000000\n255\n", b"claims a size"),
    ],
    ids=["pixels", "header", "depth", "size"],
)
def test_frames_before_a_bad_one_are_written_whole(program, bad, fault):
    frames = noise(*[(20, 10)] * 6)
    done = process(program, stdin=pgm(frames) + bad)
    assert done.returncode == 2
    assert done.stdout == pgm(map(edges, frames))
    [line] = done.stderr.splitlines()
    assert b"frame 7" in line
    assert fault in line


@pytest.mark.parametrize("source", ["kept.pgm", "link.pgm", "missing.pgm", "movie.mp4", "."])
def test_a_mistake_in_the_names_destroys_nothing(program, tmp_path, source):
    kept, video = tmp_path / "kept.pgm", pgm(noise((5, 5)))
    kept.write_bytes(video)
    (tmp_path / "link.pgm").symlink_to(kept)
    (tmp_path / "movie.mp4").write_bytes(b"\0\0\0 ftypisom")
    done = process(program, source=tmp_path / source, target=kept)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert kept.read_bytes() == video


def test_a_full_disk_is_an_error(program):
    done = process(program, target="/dev/full", stdin=pgm(noise(*[(20, 10)] * 6)))
    assert done.returncode == 2
    assert b"No space left" in done.stderr


def test_one_slot_answers_each_frame_before_the_next_arrives(program):
    command = ["timeout", "60", program, "--input", "-", "--output", "-", "--slots", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        for frame in noise((20, 10), (20, 10)):
            running.stdin.write(pgm([frame]))
            running.stdin.flush()
            answer = pgm([edges(frame)])
            assert running.stdout.read(len(answer)) == answer


def test_memory_does_not_grow_with_the_input(program):
    benchmark = [sys.executable, ROOT / "benchmarks/pipeline_memory.py", program]
    subprocess.run([*benchmark, "--frames=500", "--width=16", "--height=8"], check=True, timeout=120)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_ffmpeg_at_both_ends(program):
    def ffmpeg(words, stdin=b""):
        command = ["ffmpeg", "-v", "error", *words.split(), "-"]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True, timeout=60).stdout

    source = "-f lavfi -i testsrc=size=65x49 -frames:v 7 -pix_fmt gray"
    frames = np.frombuffer(ffmpeg(f"{source} -f rawvideo"), np.uint8).reshape(7, 49, 65)
    done = process(program, stdin=ffmpeg(f"{source} -c:v pgm -f image2pipe"))
    assert ffmpeg("-f pgm_pipe -i - -f rawvideo", done.stdout) == b"".join(edges(f).tobytes() for f in frames)


def test_the_page_shows_what_the_program_makes(program):
    before, after = (np.asarray(Image.open(ROOT / f"docs/images/frame-{when}.png")) for when in ("before", "after"))
    assert process(program, stdin=pgm([before])).stdout == pgm([after])
