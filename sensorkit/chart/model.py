"""Explain all 24 patches at once: a linear camera, stray light, and an unevenly lit card."""

from dataclasses import dataclass, replace

import numpy as np

from sensorkit.chart.reference import NODES, Reference, reference_under
from sensorkit.chart.sample import Patches
from sensorkit.lights import parse_light

# Shares of a patch's brightness. Between these, a patch is wrong if it stands out from the rest.
# Cameras' departures from the eye stay below 0.14.
FAIR_MISS, MAX_MISS = 0.12, 0.22
MAX_LEFT_OUT = 6
_KINDS_OF_LAMP = "D65", "A", "TL84", "CWF"
_X, _Y = ((NODES - NODES.mean(axis=0)) / NODES.max(axis=0)).T
SHADING_TERMS = np.column_stack([_X, _Y, _X**2 - np.mean(_X**2), _Y**2 - np.mean(_Y**2)])
# The parameters: a 4×3 matrix from XYZ and 1, shading, gradients of red and blue, log exponent.
_MATRIX, _SHADING, _TINT, _EXPONENT = slice(12), slice(12, 16), slice(16, 20), 20


@dataclass(frozen=True, kw_only=True)
class ChartModel:
    """A fit to the patches. Levels are white-balanced, with a perfect white near 1.

    Attributes:
        xyz_to_balanced: (3, 3).
        offset: (3,) what every patch has added: flare, or an error in the black level.
        shading: (24,) how brightly each patch is lit.
        tint: (2, 2) the change in log R/G and log B/G, across and then down the chart.
        gamma: above 1 if the values were raised to a power below 1.
        misses: (24,) each patch's distance from the fit, as a share of its brightness.
        fitted: (24,) whether the patch took part.
    """

    xyz_to_balanced: np.ndarray
    offset: np.ndarray
    shading: np.ndarray
    tint: np.ndarray
    gamma: float
    misses: np.ndarray
    fitted: np.ndarray

    @property
    def residual(self) -> float:
        return float(np.sqrt(np.mean(self.misses[self.fitted] ** 2)))


def brightness_of(reference: Reference) -> np.ndarray:
    """Return the (24,) scales of misses: the reference's, so that no patch sets its own."""
    return np.mean(reference.patches_xyz / reference.white_xyz, axis=1) + 0.1


def likeliest_reference(patches: Patches) -> Reference:
    """Return the chart under the kind of lamp that best explains it, for an unnamed light."""
    references = [reference_under(parse_light(name)) for name in _KINDS_OF_LAMP]
    if patches.usable.sum() < 18:
        return reference_under(None)
    balanced = patches.camera_rgb / (np.abs(patches.camera_rgb).mean(axis=0) + 1e-9) / 4
    best = min(references, key=lambda each: fit_model(balanced, patches.usable, each).residual)
    # Charts and cameras differ enough to mislead this choice, so it must not move the white.
    return replace(best, grey_tints=reference_under(None).grey_tints)


def fit_model(
    balanced: np.ndarray,
    usable: np.ndarray,
    reference: Reference,
    *,
    with_tint: bool = False,
    with_gamma: bool = False,
) -> ChartModel:
    """Fit (24, 3) patches, leaving out the worst for as long as one is plainly wrong."""
    free = np.ones(_EXPONENT + 1, bool)
    free[_TINT], free[_EXPONENT] = with_tint, with_gamma
    fitted = usable.copy()
    while True:
        model = _fit(balanced, fitted, reference, free)
        worst = np.where(fitted, model.misses, 0).argmax()
        limit = np.clip(5 * np.median(model.misses[fitted]), FAIR_MISS, MAX_MISS)
        if model.misses[worst] <= limit or usable.sum() - fitted.sum() == MAX_LEFT_OUT:
            return model
        fitted[worst] = False


def _fit(
    balanced: np.ndarray, fitted: np.ndarray, reference: Reference, free: np.ndarray
) -> ChartModel:
    inputs = np.column_stack([reference.patches_xyz, np.ones(24)])
    brightness = brightness_of(reference)[:, None]
    weights = fitted[:, None] / brightness
    gain_terms = np.zeros((24, 3, 8))
    gain_terms[..., :4] = SHADING_TERMS[:, None]
    gain_terms[:, 0, 4:8:2] = gain_terms[:, 2, 5:8:2] = SHADING_TERMS[:, :2]
    matrix_terms = np.einsum("pi,cd->pcid", inputs, np.eye(3)).reshape(24, 3, 12)
    stiffness = np.diag([1e-6] * 12 + [0.003, 0.003, 0.01, 0.01] + [0.003] * 5)[free][:, free]

    state = np.zeros(len(free))
    state[_MATRIX] = np.linalg.lstsq(inputs * weights, balanced * weights)[0].ravel()
    for remaining in range(9 if free[_EXPONENT] else 4, -1, -1):
        linear = inputs @ state[_MATRIX].reshape(4, 3)
        gains, exponent = np.exp(gain_terms @ state[12:20]), np.exp(state[_EXPONENT])
        size = np.maximum(linear, 0.003)
        predicted = gains * linear * size ** (exponent - 1)
        if not remaining:
            break
        slopes = (
            matrix_terms * (gains * exponent * size ** (exponent - 1))[..., None],
            gain_terms * predicted[..., None],
            (predicted * np.log(size) * exponent)[..., None],
        )
        jacobian = (np.concatenate(slopes, axis=2) * weights[..., None]).reshape(72, -1)[:, free]
        pull = jacobian.T @ ((balanced - predicted) * weights).ravel() - stiffness @ state[free]
        step = np.linalg.solve(jacobian.T @ jacobian + stiffness, pull)
        state[free] += step / max(1, 2 * np.abs(step[12:]).max())
    matrix = state[_MATRIX].reshape(4, 3)
    return ChartModel(
        xyz_to_balanced=matrix[:3].T,
        offset=matrix[3],
        shading=np.exp(SHADING_TERMS @ state[_SHADING]),
        tint=state[_TINT].reshape(2, 2),
        gamma=float(1 / exponent),
        misses=np.sqrt(np.mean(((balanced - predicted) / gains / brightness) ** 2, axis=1)),
        fitted=fitted,
    )
