"""Filter a noisy trace, pick its arrivals by short- and long-term averages, and find an echo."""

import numpy as np

rate = 100
t = np.arange(0, 800, 1 / rate)
rng = np.random.default_rng(2)
noise = np.zeros(len(t))
for i in range(1, len(t)):
    noise[i] = 0.9 * noise[i - 1] + rng.normal()

trace = noise * 0.2
for onset, size in [(200, 9), (263.5, 5), (610, 7)]:
    after = t >= onset
    trace[after] += size * np.exp(-(t[after] - onset) / 3) * np.sin(2 * np.pi * 4 * (t[after] - onset))
trace[:500] *= np.hanning(1000)[:500]

spectrum = np.fft.rfft(trace - np.mean(trace))
f = np.fft.rfftfreq(len(trace), 1 / rate)
spectrum[(f < 2) | (f > 8)] = 0
clean = np.fft.irfft(spectrum)

energy = np.cumsum(np.pad(clean**2, (1, 0)))
short = (energy[1000:] - energy[950:-50]) / 50
long = (energy[1000:] - energy[:-1000]) / 1000
on = np.flatnonzero(np.diff((short / long > 10).astype(int)) == 1)
print("picks", t[on + 1000])

echo = np.correlate(clean, clean[20000:20400], "valid")
echo[19000:21000] = 0
print("best match at", t[echo.argmax()], f"with {echo.max():.3f}; rms {np.sqrt(np.mean(clean**2)):.6f}")
