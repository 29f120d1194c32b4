"""The packet codec: the encoder's time, and quality against bytes beside `natural` followed by an image format.

python benchmarks/codec.py [--quick]            times
python benchmarks/codec.py --quality [--quick]  prints the tables; a full run redraws docs/codec-quality.svg
"""

import argparse
import io
from functools import cache
from pathlib import Path

import numpy as np
from measuring import data_folder, photo, report, seconds
from PIL import Image

import unmurk
from unmurk import codec, metrics
from unmurk.evaluation.protocol import resized
from unmurk.media.pairs import find_pairs
from unmurk.pipeline.light import read_rgb8

SIDE = 256
BUDGETS = (300, 500, 1000, 1800, 2700, 6000)
FORMATS = {"AVIF": {"speed": 6, "max_threads": 1}, "WebP": {"method": 6}, "JPEG": {"optimize": True}}
SIDES = (256, 192, 128, 96, 64, 48, 32, 24, 16)
PLOT = Path(__file__).parents[1] / "docs" / "codec-quality.svg"


def stored(picture, kind, quality):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind, quality=quality, **FORMATS[kind])
    return file.getvalue()


def times(repeats):
    image, model, natural = photo(SIDE, SIDE), unmurk.load("uw-cvgan", threads=1), unmurk.load(threads=1)
    baseline = seconds(lambda: stored(natural(image), "AVIF", 20), repeats)
    packet = codec.encode(image, method=model)
    for what, work, target in (
        ("encoder graph, one tile", lambda: model.encode(image), "under 50 ms"),
        ("encode to a packet, one tile", lambda: codec.encode(image, tiles=1, method=model), "under 50 ms"),
        ("encode to a packet, 2,700 bytes", lambda: codec.encode(image, method=model), ""),
        ("decode that packet", lambda: codec.decode(packet, method=model), ""),
    ):
        taken = seconds(work, repeats)
        report(
            f"{what} (256x256, 1 thread)", f"{1e3 * taken:.0f} ms, {taken / baseline:.2f}x natural + one AVIF", target
        )


def best_files(picture, kind):
    """For each budget, the file within it that is nearest `picture` by SSIM, over sizes and qualities; or None."""

    @cache
    def file(side, quality):
        return stored(resized(picture, side, side), kind, quality)

    start = 0
    for budget in sorted(BUDGETS, reverse=True):
        best = None
        for index in range(start, len(SIDES)):
            side, low, high = SIDES[index], 0, 96
            while high - low > 3:
                middle = (low + high) // 2
                low, high = (middle, high) if len(file(side, middle)) <= budget else (low, middle)
            if len(content := file(side, low)) > budget:
                continue
            seen = resized(np.array(Image.open(io.BytesIO(content)).convert("RGB")), SIDE, SIDE)
            likeness = metrics.ssim(seen, picture)
            if best is not None and likeness < best[0]:
                break
            best, start = (likeness, len(content), seen), index  # A smaller budget never wants a larger side.
        yield budget, best and best[1:]


def measure(pairs):
    """Row name to budget to each picture's bytes, PSNR and SSIM."""
    rows = {}
    for pair in pairs:
        raw, reference = (resized(read_rgb8(path), SIDE, SIDE) for path in (pair.raw, pair.reference))
        enhanced = unmurk.enhance(raw)
        results = [("raw", None, (raw.size, raw)), ("natural", None, (raw.size, enhanced))]
        results.append(("one tile, not quantised", None, (4 * 2592, unmurk.enhance(raw, "uw-cvgan"))))
        for name, budget, tiles in (("one tile", None, 1), *(("packet", budget, None) for budget in BUDGETS)):
            packet = codec.encode(raw, budget or 2700, tiles=tiles)
            results.append((name, budget, (len(packet), codec.decode(packet))))
        results += [(f"natural + {kind}", *each) for kind in FORMATS for each in best_files(enhanced, kind)]
        for name, budget, result in results:
            scores = rows.setdefault(name, {}).setdefault(budget, [])
            if result is not None:
                scores.append((result[0], metrics.psnr(result[1], reference), metrics.ssim(result[1], reference)))
    return rows


def quality(quick):
    pairs = find_pairs(data_folder() / "uieb" / "test").pairs[: 2 if quick else None]
    rows = measure(pairs)
    print(
        f"T90 at {SIDE}x{SIDE}, {len(pairs)} pictures\n\n| | Mean bytes | Most bytes | PSNR | SSIM |\n"
        + "|---" * 5
        + "|"
    )
    for name, scores in ((name, row[None]) for name, row in rows.items() if None in row):
        size, psnr, ssim = np.mean(scores, 0)
        print(f"| {name} | {size:,.0f} | {max(scores)[0]:,} | {psnr:.3f} | {ssim:.3f} |")
    # A format has a point only where every picture fits.
    curves = {
        name: {budget: np.mean(row[budget], 0) for budget in BUDGETS if len(row[budget]) == len(pairs)}
        for name, row in rows.items()
        if None not in row
    }
    print(f"\n| At most, bytes | {' | '.join(curves)} |\n" + "|---" * (len(curves) + 1) + "|")
    for budget in BUDGETS:
        cells = ["{1:.2f} / {2:.3f}".format(*c[budget]) if budget in c else "does not fit" for c in curves.values()]
        print(f"| {budget:,} | {' | '.join(cells)} |")
    if not quick:
        plot(curves)


def plot(curves):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((9, 3.8), layout="constrained")
    for column, (axes, label) in enumerate(zip(figure.subplots(1, 2), ("PSNR, dB", "SSIM"), strict=True), 1):
        for (name, curve), marker in zip(curves.items(), "os^D", strict=True):
            axes.plot(list(curve), [means[column] for means in curve.values()], marker=marker, label=name)
        axes.set(xscale="log", xlabel="Budget, bytes", ylabel=label)
        axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    axes.legend()
    figure.suptitle("Against the references of UIEB T90, at 256x256")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(PLOT, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--quality", action="store_true")
    options = parser.parse_args()
    if options.quality:
        quality(options.quick)
    else:
        times(3 if options.quick else 30)
