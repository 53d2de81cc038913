"""Pack 26 circles into the unit square, so that the sum of their radii is as large as possible.

`pack()` returns the centres, with shape (26, 2), and the radii, with shape (26,). No circle may
overlap another or leave the square. The best known sum is about 2.635.
"""

import candidate
import numpy as np

COUNT = 26
TOLERANCE = 1e-9


def evaluate(program_path: str) -> dict[str, float]:
    centres, radii = (np.array(part, dtype=float) for part in candidate.pack())
    assert centres.shape == (COUNT, 2), f"the centres have shape {centres.shape}"
    assert radii.shape == (COUNT,), f"the radii have shape {radii.shape}"
    assert np.isfinite(centres).all() and (radii >= 0).all(), "a number is infinite or negative"

    outside = (radii - np.minimum(centres, 1 - centres).min(axis=1)).max()
    assert outside <= TOLERANCE, f"a circle leaves the square by {outside:.3g}"
    first, second = np.triu_indices(COUNT, k=1)
    distances = np.linalg.norm(centres[first] - centres[second], axis=1)
    overlap = (radii[first] + radii[second] - distances).max()
    assert overlap <= TOLERANCE, f"two circles overlap by {overlap:.3g}"
    return {"combined_score": radii.sum(), "smallest_radius": radii.min()}
