"""A live plot: the spectrum of a wandering signal, as a waterfall to which each frame adds one row.

    cyclorama graph view &
    python live_plot.py

Space pauses it. It reads the parameter "tone" of the group "plot", in kHz, once a second.
"""

import argparse
import contextlib
import itertools

import numpy as np
from numpy.typing import NDArray

import cyclorama

ROWS, BINS = 80, 129
RATE_KHZ = 16.0
FLOOR = -0.45


def spectrum(step: int, tone_khz: float) -> NDArray[np.float64]:
    """From 0 to 1: a steady tone, a whistle that wanders, and noise."""
    phase = 2 * np.pi * np.arange(2 * BINS - 2) / RATE_KHZ
    whistle_khz = 4.5 + 2.5 * np.sin(step / 17)
    signal = np.sin(tone_khz * phase) * (0.6 + 0.4 * np.sin(step / 5)) + np.sin(whistle_khz * phase)
    signal += np.random.default_rng(step % 2**32).normal(0, 0.15, len(phase))
    return np.asarray(np.sqrt(np.abs(np.fft.rfft(signal * np.hanning(len(phase)))) / 70).clip(0, 1))


class Plot:
    """The rows are a ring: the oldest is replaced, and a transform moves all of them back."""

    def __init__(self, wall: cyclorama.Wall) -> None:
        wall.root.set(background="#0b0e16")
        sin, cos = np.sin(0.45), np.cos(0.45)
        tilted = wall.root.transform(np.array([[1.3, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0], [0, 0, 0, 1]]))
        corners = [(-1, FLOOR, 1), (1, FLOOR, 1), (1, FLOOR, -1), (-1, FLOOR, -1)]
        tilted.points(corners).colored_lines([(0, 1), (1, 2), (2, 3), (3, 0)], "#8090b0", width=2)
        for khz in range(0, 9, 2):
            tilted.billboard(f"{khz} kHz", (khz / 4 - 1, FLOOR - 0.1, 1.05), height=0.08, color="#c0cce0")
        self.title = tilted.billboard("", (0, 0.6, -1), height=0.16)

        self.scroll = tilted.transform(np.eye(4))
        self.points = self.scroll.points(np.full((ROWS * BINS, 3), np.nan), name="spectra")
        starts = np.arange(ROWS * BINS).reshape(ROWS, BINS)[:, :-1].ravel()
        colors = np.zeros((len(starts), 3), np.uint8)
        self.lines = self.points.colored_lines(np.column_stack([starts, starts + 1]), colors, width=2)
        self.tone_khz, self.step = 1.5, 0
        for _ in range(ROWS):
            self.advance()

    def advance(self) -> None:
        levels, row, depth = spectrum(self.step, self.tone_khz), self.step % ROWS, 2 * self.step / ROWS
        positions = np.column_stack([np.linspace(-1, 1, BINS), FLOOR + 0.8 * levels, np.full(BINS, depth)])
        self.points.change(row * BINS + np.arange(BINS), positions)
        heat = np.maximum(levels[1:], levels[:-1])
        colors = np.column_stack([1.6 * heat, 0.15 + 0.8 * heat, 0.65 - 0.5 * heat]).clip(0, 1)
        self.lines.change_colors(row * (BINS - 1) + np.arange(BINS - 1), colors)
        self.scroll.set(np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1 - depth], [0, 0, 0, 1]]))
        self.title.set(f"Peak at {levels.argmax() / (BINS - 1) * RATE_KHZ / 2:.2f} kHz")
        self.step += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, help="how many to commit [default: until interrupted]")
    frames = parser.parse_args().frames
    with cyclorama.connect() as wall:
        plot, is_paused = Plot(wall), False
        for count in itertools.islice(itertools.count(), frames):
            if count % 60 == 0:
                plot.tone_khz = float(wall.parameters("plot").get("tone", plot.tone_khz))
            if not is_paused:
                plot.advance()
            is_paused ^= wall.commit().inputs.count(cyclorama.Key("Space")) % 2 == 1


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
