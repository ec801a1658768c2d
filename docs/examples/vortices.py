"""A plain NumPy program: vortices merge in a flat fluid. It imports nothing of anyxp's.

anyxp run --device torch docs/examples/vortices.py [PICTURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage, optimize

N, STEPS, DT, VISCOSITY = 64, 30, 0.05, 2e-3

kx, ky = np.meshgrid(np.fft.fftfreq(N, 1 / N), np.fft.fftfreq(N, 1 / N))
k2 = kx**2 + ky**2
to_stream = 1 / np.where(k2 > 0, k2, np.inf)
resolved = k2 < (N / 3) ** 2


def change(spectrum):
    """Return how fast the flow carries its own vorticity along."""
    stream = spectrum * to_stream
    u, v, wx, wy = np.fft.ifft2(1j * np.stack([ky * stream, -kx * stream, kx * spectrum, ky * spectrum])).real
    return -np.fft.fft2(u * wx + v * wy) * resolved


noise = np.random.default_rng(0).normal(size=(N, N))
spectrum = np.fft.fft2(noise) * 12 * np.exp(-k2 / 20)
history = []
for _ in range(STEPS):
    spectrum += DT * change(spectrum + DT / 2 * change(spectrum))
    spectrum *= np.exp(-VISCOSITY * k2 * DT)
    history.append(np.mean(np.abs(spectrum / N) ** 2, axis=0))

times, enstrophy = DT * np.arange(STEPS), np.mean(history, axis=1)
vorticity = np.fft.ifft2(spectrum).real
_, count = ndimage.label(np.abs(vorticity) > 1.5 * vorticity.std())
(_, rate), _ = optimize.curve_fit(lambda t, start, rate: start * np.exp(-rate * t), times, enstrophy)
trend = np.polynomial.polynomial.polyfit(times, enstrophy, 2)
print(f"{count} vortices; the enstrophy decays at the rate {rate:.5f}, and bends by {trend[2]:.5f}")

figure = Figure((8, 3.5), layout="constrained")
left, right = figure.subplots(1, 2)
left.imshow(vorticity, cmap="RdBu")
right.plot(times, enstrophy)
right.set(xlabel="time", ylabel="enstrophy")
figure.savefig(sys.argv[1]) if len(sys.argv) > 1 else figure.draw_without_rendering()
