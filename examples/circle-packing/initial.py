# EVOLVE-BLOCK-START
import numpy as np


def pack() -> tuple[np.ndarray, np.ndarray]:
    """Returns the 26 centres and the 26 radii: a grid of five by five, and one in a gap."""
    steps = np.linspace(0.1, 0.9, 5)
    centres = np.array([(x, y) for x in steps for y in steps] + [(0.2, 0.2)])
    radii = np.array([0.09] * 25 + [0.01])
    return centres, radii


# EVOLVE-BLOCK-END
