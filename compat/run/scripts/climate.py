"""Trend, seasons and extremes in the hourly temperatures of a CSV file: hour, temperature, humidity."""

import sys

import matplotlib.pyplot as plt
import numpy as np

data = np.genfromtxt(sys.argv[1], delimiter=",", skip_header=1)
hour, temp, humidity = data[:, 0], data[:, 1], data[:, 2]
print(data.shape, "with", np.isnan(temp).sum(), "gaps")

bad = np.isnan(temp)
temp[bad] = np.interp(hour[bad], hour[~bad], temp[~bad])
days = len(temp) // 24
daily = temp[: days * 24].reshape(days, 24)
print("daily range", np.round(np.mean(daily.max(axis=1) - daily.min(axis=1)), 4))
print("trend per year", np.round(np.polyfit(hour / 8766, temp, 1)[0], 4))
print("percentiles", np.percentile(temp, [1, 50, 99]).round(3))
print(f"correlation {np.corrcoef(temp, humidity)[0, 1]:.5f}")

hot, run, longest = np.percentile(temp, 90), 0, 0
for i in range(len(temp)):
    if temp[i] > hot:
        run += 1
        longest = max(longest, run)
    else:
        run = 0
print("longest hot spell", longest)

smooth = np.convolve(temp, np.ones(24) / 24, mode="same")
np.savetxt("smooth.csv", np.column_stack((hour, smooth))[::1000], fmt="%.3f", delimiter=",")
print(np.loadtxt("smooth.csv", delimiter=",")[:3])
plt.plot(hour, smooth)
plt.savefig("climate.png")
