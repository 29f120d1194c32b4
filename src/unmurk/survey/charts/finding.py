"""Finding a chart: blobs that form a grid in perspective, and a place on it whose colours follow the chart's.

A pose is the 3 x 3 homography from a patch's column and row to x and y in the picture.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from unmurk.image import Floats, Image, size_within
from unmurk.render.shrink import shrink
from unmurk.survey.charts.blobs import Blobs, find_blobs
from unmurk.survey.charts.value import Chart

FEWEST_PATCHES = 16
"""With fewer, tiles and pebbles would match by chance."""
_SIDES = (500, 250, 1000, 2000, 4000)
_NEIGHBOURS, _OFF_GRID, _FEWEST_BLOBS = 5, 0.22, 8
_MOST_SEEDS = 3000
_HIDDEN_SHARE = 1 / 6
_SURE, _LIKELY = 0.07, 0.15
"""Shares of the chart's variance that a picture's colours leave unexplained. Chance leaves over 0.25."""
_TURNS = np.array([np.diag(signs)[::step] for step in (1, -1) for signs in product((1, -1), repeat=2)])
"""The eight ways to lay a chart on a grid, since a picture may be mirrored."""


def project(pose: Image, places: Image) -> Image:
    points = places @ pose[:, :2].T + pose[:, 2]
    return points[..., :2] / np.where(np.abs(points[..., 2:]) < 1e-9, 1e-9, points[..., 2:])


def pose_through(places: Image, points: Image, stiffness: float = 0) -> Image:
    """By least squares. `stiffness` holds back the perspective, which a few near points say little about."""
    centre, scale = points.mean(axis=0), points.std(axis=0).max()
    unit, known = (points - centre) / scale, np.column_stack([places, np.ones(len(places))])
    terms: Image = np.zeros((2, len(places), 8))
    terms[0, :, :3] = terms[1, :, 3:6] = known
    terms[..., 6:] = -unit.T[..., None] * places
    terms = terms.reshape(-1, 8)
    solved = np.linalg.solve(terms.T @ terms + np.diag([1e-9] * 6 + [stiffness + 1e-9] * 2), terms.T @ unit.T.ravel())
    return np.array([[scale, 0, centre[0]], [0, scale, centre[1]], [0, 0, 1]]) @ np.append(solved, 1).reshape(3, 3)


def colours_at(picture: Image, points: Image) -> Image:
    """The nearest pixels, on the picture's own scale."""
    x, y = np.moveaxis(np.rint(points.clip(0, np.subtract(picture.shape[1::-1], 1))).astype(np.intp), -1, 0)
    return picture[y, x].astype(float)


def find_chart(image: Image, chart: Chart) -> Image | None:
    """The chart's pose, if the picture shows it."""
    best, least = None, _LIKELY ** max(1, 20 / (len(chart.places) - 4))  # Fewer patches match more easily.
    for height, width in dict.fromkeys(size_within(len(image), image.shape[1], side) for side in _SIDES):
        if min(height, width) < 16:
            continue
        small = shrink(image, height, width)
        across, down = image.shape[1] / width, len(image) / height
        enlarge = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        found = list(find_blobs(small))
        for blobs in found:
            for places, points in _grids(blobs, chart.last.max()):
                doubt, pose = _best_place(small, chart, places, points)
                if doubt < least:
                    best, least = enlarge @ _refined(pose, chart, found), doubt
        if least < _SURE:
            break
    return best


def _grids(blobs: Blobs, reach: int) -> Iterator[tuple[Image, Image]]:
    """Sets of like blobs at whole-numbered places, each as those places and their centres."""
    centres, areas, spreads = blobs
    taken, whitening = np.zeros(len(areas), bool), np.linalg.inv(np.linalg.cholesky(12 * spreads))
    for seed in np.argsort(-areas)[:_MOST_SEEDS]:
        if taken[seed]:
            continue
        around = 3 * reach * np.sqrt(areas[seed])
        near = np.flatnonzero(np.abs(centres[:, 1] - centres[seed, 1]) < around)
        near = near[np.abs(centres[near, 0] - centres[seed, 0]) < around]
        near = near[np.abs(np.log(areas[near] / areas[seed])) < 1.2]
        if len(near) < _FEWEST_BLOBS:
            continue
        # In units of the seed's own sides, its neighbours lie at right angles and a little over 1 away.
        steps = (centres[near] - centres[seed]) @ whitening[seed].T
        lengths = np.hypot(*steps.T)
        nearest = [each for each in np.argsort(lengths)[1 : _NEIGHBOURS + 1] if 1 < lengths[each] < 3]
        for first, second in combinations(nearest, 2):
            square = abs(steps[first] @ steps[second]) < 0.3 * lengths[first] * lengths[second]
            if square and lengths[second] < 1.35 * lengths[first]:
                sides = centres[near[[first, second]]] - centres[seed]
                pose = np.vstack([np.column_stack([*sides, centres[seed]]), [0, 0, 1]])
                members, places = _grown(pose, centres[near], reach)
                if len(members) >= _FEWEST_BLOBS:
                    taken[near[members[np.abs(places).max(axis=1) <= 2]]] = True
                    yield places, centres[near[members]]
                break


def _grown(pose: Image, centres: Image, reach: int) -> tuple[Image, Image]:
    """The blobs on a grid and their places, found outwards from its origin."""
    for radius in (1, 2, 3, reach, reach):
        exact = project(np.linalg.pinv(pose), centres)
        places = np.rint(exact)
        members = np.flatnonzero((np.hypot(*(exact - places).T) < _OFF_GRID) & (np.abs(places).max(axis=1) <= radius))
        if len(members) < min(2 + 2 * radius, _FEWEST_BLOBS):
            break
        pose = pose_through(places[members], centres[members], 0.3)
    return members, places[members].astype(int)


def _best_place(picture: Floats, chart: Chart, places: Image, points: Image) -> tuple[float, Image]:
    """The doubt and the pose of the best way to lay the chart over a grid's origin."""
    reach, pose = chart.last.max(), pose_through(places, points, 0.01)
    grid = np.moveaxis(np.mgrid[-reach : reach + 1, -reach : reach + 1], 0, -1)
    colours, is_blob = colours_at(picture, project(pose, grid)), np.zeros(grid.shape[:2], bool)
    is_blob[tuple((places + reach).T)] = True
    origins = chart.places[:: 1 + len(chart.places) // 200]
    laid = np.einsum("tij,onj->iton", _TURNS, chart.places - origins[:, None]).reshape(2, -1, len(chart.places))
    laid = laid[:, is_blob[tuple(laid + reach)].sum(axis=1) >= _FEWEST_BLOBS]
    if not laid.size:
        return 1, pose
    cells = laid[:, likeness(colours[tuple(laid + reach)], chart).argmax()].T
    patches, blobs = np.nonzero((cells[:, None] == places).all(axis=2))
    pose = pose_through(chart.places[patches] * 1.0, points[blobs], 0.01)
    return unexplained(colours_at(picture, project(pose, chart.places)), chart), pose


def _refined(pose: Image, chart: Chart, found: list[Blobs]) -> Image:
    """Through every blob that lies on a patch. The grid may have held only one side of the chart."""
    centres, areas, _ = map(np.concatenate, zip(*found, strict=True))
    middle, *beside = project(pose, chart.last / 2 + np.array([[0, 0], [1, 0], [0, 1]]))
    shares = areas / abs(np.linalg.det(beside - middle))
    centres = centres[(shares > 0.08) & (shares < 1.3)]
    for tolerance in (0.2, 0.3, 0.4, 0.3, 0.2, 0.15):
        gaps = np.linalg.norm(project(np.linalg.pinv(pose), centres)[:, None] - chart.places, axis=2)
        blobs, patches = np.nonzero(gaps < tolerance)
        if len(set(patches)) >= _FEWEST_BLOBS:
            pose = pose_through(chart.places[patches], centres[blobs], 0.01)
    return pose


def likeness(seen: Image, chart: Chart) -> Image:
    """How well ... x N x 3 colours follow the chart's, channel by channel, whatever their gains and offsets."""
    ranked, extreme = np.sort(seen, axis=-2), len(chart.places) // 10  # So that glare or a finger counts for little.
    seen = seen.clip(ranked[..., [extreme], :], ranked[..., [-1 - extreme], :])
    seen, true = (each - each.mean(axis=-2, keepdims=True) for each in (seen, chart.colours))
    sizes = np.sqrt(np.square(seen).sum(axis=-2) * np.square(true).sum(axis=0))
    return ((seen * true).sum(axis=-2) / (sizes + 1e-9)).mean(axis=-1)


def unexplained(seen: Image, chart: Chart) -> float:
    """The share of the chart's green and blue that no affine map of `seen` gives, with the worst patches left out.

    Red is not asked for, since water may have taken it all.
    """
    terms, true = np.column_stack([seen, np.ones(len(seen))]), chart.colours[:, 1:]
    kept = np.ones(len(seen), bool)
    while True:
        inverse = np.linalg.pinv(terms * kept[:, None])
        errors = np.square(terms @ inverse @ true - true)
        if (~kept).mean() >= _HIDDEN_SHARE:
            return float((errors[kept].mean(axis=0) / (true[kept].var(axis=0) + 1e-9)).mean())
        # A glaring patch pulls the map to itself, so each is judged with its leverage.
        kept[(errors.sum(axis=1) * kept / (1.001 - (terms * inverse.T).sum(axis=1))).argmax()] = False
