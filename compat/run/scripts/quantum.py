"""A wave packet meets a double slit, by the split-step Fourier method."""

import numpy
from numpy import exp, pi
from numpy.fft import fft2, fftfreq, ifft2

n, length, dt = 256, 40.0, 0.04
x = numpy.linspace(-length / 2, length / 2, n, endpoint=False)
X, Y = numpy.meshgrid(x, x)
k = 2 * pi * fftfreq(n, length / n)
kinetic = exp(-0.5j * dt * (k[:, None] ** 2 + k[None, :] ** 2))

wall = numpy.zeros_like(X)
for i in range(n):
    for j in range(n // 2, n // 2 + 3):
        if not 0.7 < abs(Y[i][j]) < 1.7:
            wall[i][j] = 200

psi = exp(-((X + 3) ** 2 + Y**2) / 4 + 6j * X)
psi /= numpy.sqrt(numpy.sum(abs(psi) ** 2))
for step in range(15):
    psi = ifft2(kinetic * fft2(psi * exp(-1j * dt * wall)))
    if step % 5 == 4:
        density = (psi.conj() * psi).real
        print(f"norm {density.sum():.9f}  <x> {(X * density).sum():.6f}  through {density[X > 0.5].sum():.6f}")
print(isinstance(psi, numpy.ndarray), psi.dtype, numpy.angle(psi[n // 2, 120:124]).round(4))
