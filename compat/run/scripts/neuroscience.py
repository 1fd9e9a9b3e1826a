"""Integrate-and-fire neurons, their spike statistics and the spectrum of their summed voltage."""

import numpy as np

np.random.seed(7)
cells, steps, dt = 100, 1500, 0.1
weights = np.random.randn(cells, cells) * 0.4
noise = np.random.randn(steps, cells)
V = np.full((steps, cells), -65.0)
spikes = np.zeros((steps, cells), bool)
for t in range(1, steps):
    V[t] = V[t - 1] + dt * (-(V[t - 1] + 65) + 18) / 10 + 0.4 * noise[t] + weights @ spikes[t - 1]
    fired = V[t] > -50
    spikes[t, fired] = True
    V[t][fired] = -70

times, who = np.where(spikes)
intervals = np.concatenate([np.diff(times[who == i]) for i in range(cells)]) * dt
print(spikes.sum(), "spikes; interval", np.round([intervals.mean(), intervals.std()], 4))
correlation = np.corrcoef(V.T)
print(f"mean correlation {correlation[~np.eye(cells, dtype=bool)].mean():.5f}")
power = np.abs(np.fft.rfft(V.mean(axis=1) - V.mean())) ** 2
print(f"peak at {np.fft.rfftfreq(steps, dt / 1000)[power.argmax()]:.2f} Hz")
print(np.histogram(V.flatten(), bins=6)[0])
