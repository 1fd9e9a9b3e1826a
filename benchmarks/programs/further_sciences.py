"""Eight everyday NumPy programs from eight sciences: four of many short steps, then four on large arrays."""

import math

import numpy as np


def glacier_flow(dev, large):
    """Glaciology: grow a mountain ice cap with the shallow-ice equation and a height-dependent mass balance."""
    ny, nx, steps = (480, 560, 240) if large else (40, 48, 20)
    rng = np.random.default_rng(101)
    y, x = np.meshgrid(np.linspace(-1, 1, ny), np.linspace(-1, 1, nx), indexing="ij")
    r2 = x**2 + y**2
    relief = 900 + 1500 * np.exp(-2.5 * r2) + 60 * np.sin(7 * x) * np.cos(5 * y)
    bed = dev(relief + rng.normal(0, 0.5, (ny, nx)))
    initial = dev(250 * np.sqrt(np.clip(1 - r2 / 0.45, 0, None)))
    dx, dt, snowline = 500.0, 0.05, 1700.0
    gamma = 2 * 2e-17 * (910 * 9.81) ** 3 / 5

    def run():
        ice = initial.copy()
        volume = np.zeros_like(ice, shape=steps)
        for step in range(steps):
            surface = bed + ice
            slope_x = np.diff(surface, axis=1) / dx
            slope_y = np.diff(surface, axis=0) / dx
            corner = 0.25 * (ice[:-1, :-1] + ice[1:, :-1] + ice[:-1, 1:] + ice[1:, 1:])
            steepness = (0.5 * (slope_x[:-1] + slope_x[1:])) ** 2 + (0.5 * (slope_y[:, :-1] + slope_y[:, 1:])) ** 2
            diffusivity = gamma * corner**5 * steepness
            flux_x = -0.5 * (diffusivity[:-1] + diffusivity[1:]) * slope_x[1:-1]
            flux_y = -0.5 * (diffusivity[:, :-1] + diffusivity[:, 1:]) * slope_y[:, 1:-1]
            balance = np.minimum(0.007 * (surface[1:-1, 1:-1] - snowline), 1.5)
            ice[1:-1, 1:-1] += dt * (balance - (np.diff(flux_x, axis=1) + np.diff(flux_y, axis=0)) / dx)
            ice[ice < 0] = 0.0
            volume[step] = ice.sum() * dx**2 / 1e9
        return ice, volume

    return run


def dosing_trial(dev, large):
    """Pharmacokinetics: repeated oral doses in virtual patients, with saturable clearance and a dose review."""
    patients, steps, dose_every = (150_000, 384, 48) if large else (600, 24, 8)
    rng = np.random.default_rng(102)
    weight = dev(np.clip(rng.normal(75, 14, patients), 40, 140))
    variability = dev(np.clip(rng.normal(0, 0.25, (4, patients)), -0.8, 0.8))
    dt, km, k12, k21, target = 0.25, 4.0, 0.18, 0.11, 3.0

    def run():
        factor = np.exp(variability)
        ka = 0.9 * factor[0]
        volume = 0.6 * weight * factor[1]
        vmax = 38 * (weight / 70) ** 0.75 * factor[2]
        absorbed = 1 / (1 + 0.25 * factor[3])

        def rates(amounts):
            gut, plasma, tissue = amounts
            level = plasma / volume
            uptake, exchange = ka * gut, k12 * plasma - k21 * tissue
            return np.stack([-uptake, uptake - exchange - vmax * level / (km + level), exchange])

        state = np.zeros_like(weight, shape=(3, patients))
        dose = np.full_like(weight, 300.0)
        level, peak, exposure, hours_above = (np.zeros_like(weight) for _ in range(4))
        for step in range(steps):
            if step % dose_every == 0:
                if step > 0:
                    dose *= np.clip(np.sqrt(target / level), 0.75, 1.25)
                state[0] += absorbed * dose
            state += dt * rates(state + 0.5 * dt * rates(state))
            previous, level = level, state[1] / volume
            exposure += 0.5 * dt * (previous + level)
            np.maximum(peak, level, out=peak)
            hours_above += dt * (level > target)
        return dose, peak, exposure, hours_above

    return run


def phoneme_decoding(dev, large):
    """Speech: score utterances with a Gaussian hidden Markov model and decode them by scaled forward-backward."""
    utterances, states, frames = (1500, 48, 300) if large else (30, 12, 20)
    rng = np.random.default_rng(103)
    coefficients = 13
    centres = rng.normal(0, 0.8, (states, coefficients))
    spoken = (rng.integers(0, states, utterances) + np.cumsum(rng.random((frames, utterances)) < 0.2, axis=0)) % states
    features = dev(centres[spoken] + rng.standard_normal((frames, utterances, coefficients)))
    moves = 0.8 * np.eye(states) + 0.2 * np.roll(np.eye(states), 1, axis=1) + 0.002 * rng.random((states, states))
    transition = dev(moves / moves.sum(axis=1, keepdims=True))
    means, variances = dev(centres), dev(rng.uniform(0.8, 1.3, (states, coefficients)))

    def run():
        precision = 1 / variances
        weighted = means * precision
        offset = -0.5 * np.sum(np.log(2 * math.pi * variances) + means * weighted, axis=1)
        alpha = np.empty_like(features, shape=(frames, utterances, states))
        emission = np.empty_like(alpha)
        prior = np.full_like(alpha[0], 1 / states)
        score = np.zeros_like(features, shape=utterances)
        for t, frame in enumerate(features):
            log_density = offset + frame @ weighted.T - 0.5 * (frame**2 @ precision.T)
            best = log_density.max(axis=1, keepdims=True)
            emission[t] = np.exp(log_density - best)
            joint = prior * emission[t]
            evidence = joint.sum(axis=1, keepdims=True)
            alpha[t] = joint / evidence
            score += (np.log(evidence) + best)[:, 0]
            prior = alpha[t] @ transition
        beta = np.ones_like(prior)
        labels = np.zeros_like(features, shape=(frames, utterances), dtype=np.int64)
        for t in reversed(range(frames)):
            labels[t] = np.argmax(alpha[t] * beta, axis=1)
            beta = (beta * emission[t]) @ transition.T
            beta /= beta.sum(axis=1, keepdims=True)
        return score, labels, np.bincount(labels.ravel(), minlength=states)

    return run


def rush_hour(dev, large):
    """Traffic: a cell-transmission model of commuter roads that merge, through signals, towards a city centre."""
    roads, cells, steps = (20_000, 16, 360) if large else (60, 8, 25)
    rng = np.random.default_rng(104)
    feeds = (np.arange(roads) * rng.uniform(0.3, 0.9, roads)).astype(np.int64)
    downstream = dev(feeds)
    lanes = dev(rng.integers(1, 4, roads).astype(np.float64))
    initial = dev(rng.uniform(0.5, 5.0, (roads, cells)))
    local_demand = dev(rng.uniform(0.05, 0.6, roads))
    onward_share = dev(np.concatenate([[0.0], rng.uniform(0.4, 0.9, roads - 1)]))
    signal_offset = dev(rng.integers(0, 18, roads))
    profile = 0.4 + np.exp(-(((np.linspace(0, 1, steps) - 0.4) / 0.2) ** 2))
    free_speed, wave_speed, cycle, green, seconds = 0.9, 0.3, 18, 11, 5.0

    def run():
        cars = initial * lanes[:, None]
        capacity, jam = 2.5 * lanes[:, None], 11.0 * lanes[:, None]
        queue, delay = np.zeros_like(lanes), np.zeros_like(lanes)
        flow = np.zeros_like(cars, shape=(roads, cells + 1))
        for step in range(steps):
            sending = np.minimum(free_speed * cars, capacity)
            receiving = np.minimum(wave_speed * (jam - cars), capacity)
            at_signal = np.where((signal_offset + step) % cycle < green, sending[:, -1], 0.0)
            queue += profile[step] * local_demand
            joining = np.minimum(queue, 1.0)
            wanted = joining + np.bincount(downstream, weights=at_signal * onward_share, minlength=roads)
            admitted = np.minimum(1.0, receiving[:, 0] / wanted)
            flow[:, 0] = wanted * admitted
            flow[:, 1:-1] = np.minimum(sending[:, :-1], receiving[:, 1:])
            flow[:, -1] = at_signal * (1 - onward_share + onward_share * admitted[downstream])
            queue -= joining * admitted
            delay += seconds * (queue + np.sum(cars - flow[:, 1:] / free_speed, axis=1))
            cars += flow[:, :-1] - flow[:, 1:]
        return cars, queue, delay / 3600

    return run


def range_doppler(dev, large):
    """Radar: pulse compression, clutter removal, Doppler filtering and a cell-averaging signal-to-noise map."""
    channels, pulses, gates = (8, 256, 8192) if large else (4, 32, 256)
    rng = np.random.default_rng(105)
    length, guard, train = 64, 4, 16
    chirp = np.exp(0.8j * np.pi * (np.arange(length) - length / 2) ** 2 / length).astype(np.complex64)
    steering = np.exp(1j * np.pi * math.sin(0.3) * np.arange(channels)).astype(np.complex64)
    cube = rng.standard_normal((channels, pulses, 2 * gates), dtype=np.float32).view(np.complex64)
    cube += 3 * rng.standard_normal((channels, 1, 2 * gates), dtype=np.float32).view(np.complex64)
    for gate in rng.integers(40, gates - 2 * length, 12):
        doppler = rng.uniform(0.1, 0.9) * np.arange(pulses)
        echo = rng.uniform(0.1, 0.5) * np.exp(2j * np.pi * doppler)[:, None] * chirp
        cube[:, :, gate : gate + length] += steering[:, None, None] * echo
    raw, beam_weights = dev(cube), dev(steering.conj() / channels)
    replica = dev(chirp * np.hamming(length).astype(np.float32))
    taper = dev(np.hanning(pulses).astype(np.float32))

    def run():
        matched = np.conj(np.fft.fft(replica, n=gates))
        compressed = np.fft.ifft(np.fft.fft(raw, axis=2) * matched, axis=2)
        compressed -= compressed.mean(axis=1, keepdims=True)
        compressed *= taper[:, None]
        spectrum = np.fft.fftshift(np.fft.fft(compressed, axis=1), axes=1)
        power = np.abs(np.tensordot(beam_weights, spectrum, axes=1)) ** 2
        reach = guard + train
        running = np.cumsum(np.pad(power, ((0, 0), (reach + 1, reach)), mode="wrap"), axis=1, dtype=np.float64)
        window = running[:, train:] - running[:, :-train]
        noise = (window[:, :gates] + window[:, -gates:]) / (2 * train)
        snr = power / noise.astype(np.float32)
        channel_power = np.mean(spectrum.real**2 + spectrum.imag**2, axis=2)
        return snr, 10 * np.log10(snr.max(axis=0)), channel_power

    return run


def streamflow_statistics(dev, large):
    """Hydrology: flow-duration curves, design floods, low flows and reservoir sizes from daily gauge records."""
    gauges, years = (1200, 40) if large else (12, 8)
    rng = np.random.default_rng(106)
    days = 365 * years
    season = 0.7 * np.sin(2 * np.pi * np.arange(days) / 365)
    runoff = np.exp(season + 0.6 * rng.standard_normal((gauges, days))) * rng.lognormal(2.5, 0.7, (gauges, 1))
    runoff[rng.random((gauges, days), dtype=np.float32) < 0.01] = np.nan
    observed = dev(runoff)
    ranks = dev((days * (1 - np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99]))).astype(np.int64))
    plotting_position = dev(np.arange(years) / (years - 1))
    return_periods = dev(np.array([2.0, 10.0, 50.0, 100.0, 500.0]))

    def run():
        by_year = observed.reshape(gauges, years, 365)
        missing = np.isnan(by_year)
        by_year = np.where(missing, np.nanmean(by_year, axis=1, keepdims=True), by_year)
        flow = by_year.reshape(gauges, days)
        duration_curve = np.sort(flow, axis=1)[:, ranks]
        floods = np.sort(by_year.max(axis=2), axis=1)
        mean_flood = floods.mean(axis=1)
        scale = (2 * (floods @ plotting_position) / years - mean_flood) / math.log(2)
        reduced = -np.log(-np.log(1 - 1 / return_periods))
        design_floods = mean_flood[:, None] + np.outer(scale, reduced - np.euler_gamma)
        total = np.cumsum(by_year, axis=2)
        low_flow = np.median((total[:, :, 7:] - total[:, :, :-7]).min(axis=2) / 7, axis=1)
        mean_flow = flow.mean(axis=1, keepdims=True)
        flashiness = np.abs(np.diff(flow, axis=1)).sum(axis=1) / flow.sum(axis=1)
        surplus = np.cumsum((flow - mean_flow).reshape(gauges, years, 365), axis=2)
        storage = np.ptp(surplus, axis=2).max(axis=1) * 86400 / 1e6
        high = flow > 3 * mean_flow
        pulses = np.count_nonzero(high[:, 1:] & ~high[:, :-1], axis=1)
        return duration_curve, design_floods, low_flow, flashiness, storage, pulses, missing.sum(axis=(1, 2))

    return run


def tidal_analysis(dev, large):
    """Oceanography: fit tidal constituents to a year of hourly sea levels and describe the surge left over."""
    stations, hours = (2400, 8760) if large else (20, 1440)
    rng = np.random.default_rng(107)
    periods = np.array([12.4206, 12.0, 12.6583, 23.9345, 25.8193, 26.8684, 6.2103, 6.1033])  # M2 S2 N2 K1 O1 Q1 M4 MS4
    typical = np.array([1.1, 0.4, 0.22, 0.3, 0.2, 0.04, 0.06, 0.03])
    count = len(periods)
    angles = 2 * np.pi * np.arange(hours)[:, None] / periods
    constants = typical * rng.uniform(0.4, 1.6, (stations, count)) * np.exp(1j * rng.uniform(-3, 3, (stations, count)))
    levels = np.hstack([constants.real, constants.imag]) @ np.hstack([np.cos(angles), np.sin(angles)]).T
    levels += rng.normal(3.0, 0.12, (stations, hours))
    sea_level, time, speeds = dev(levels), dev(np.arange(hours, dtype=np.float64)), dev(2 * np.pi / periods)
    taper = dev(np.hanning(hours))

    def run():
        argument = np.outer(time, speeds)
        trend = np.stack([np.ones_like(time), time / hours - 0.5], axis=1)
        design = np.concatenate([np.cos(argument), np.sin(argument), trend], axis=1)
        fit = np.linalg.solve(design.T @ design, (sea_level @ design).T).T
        amplitude = np.hypot(fit[:, :count], fit[:, count : 2 * count])
        phase = np.degrees(np.arctan2(fit[:, count : 2 * count], fit[:, :count]))
        form_factor = amplitude[:, 3:5].sum(axis=1) / amplitude[:, :2].sum(axis=1)
        tide = fit @ design.T
        middle = tide[:, 1:-1]
        high_water = (middle > tide[:, :-2]) & (middle > tide[:, 2:])
        mean_high_water = np.sum(middle * high_water, axis=1) / high_water.sum(axis=1)
        surge = sea_level - tide
        explained = 1 - surge.var(axis=1) / sea_level.var(axis=1)
        extremes = np.percentile(surge, 99, axis=1)
        surge *= taper
        spectrum = np.mean(np.abs(np.fft.rfft(surge, axis=1)) ** 2, axis=0) / np.sum(taper**2)
        return amplitude, phase, form_factor, mean_high_water, explained, extremes, spectrum

    return run


def plate_stress(dev, large):
    """Structural mechanics: recover stresses and fatigue damage from the displacements of a triangulated plate."""
    ny, nx = (1000, 1600) if large else (24, 36)
    rng = np.random.default_rng(108)
    row, column = np.divmod(np.arange(ny * nx), nx)
    px, py = (np.stack([column, row]) + rng.uniform(-0.2, 0.2, (2, ny * nx))) / ny
    corner = np.flatnonzero((row < ny - 1) & (column < nx - 1))[:, None]
    triangles = dev(np.concatenate([corner + [0, 1, nx + 1], corner + [0, nx + 1, nx]]))  # noqa: RUF005
    node_x, node_y = dev(px), dev(py)
    shift_x = dev(1e-3 * (0.6 * px - 0.5 * px * (py - 0.5) + 0.04 * np.sin(6 * px) * np.cos(4 * py)))
    shift_y = dev(1e-3 * (0.25 * px**2 - 0.18 * py + 0.05 * np.sin(5 * px * py)))
    young, poisson, thickness, ultimate = 210e3, 0.3, 0.01, 510.0
    stiffness = dev(young / (1 - poisson**2) * np.array([[1, poisson, 0], [poisson, 1, 0], [0, 0, (1 - poisson) / 2]]))

    def run():
        x, y = node_x[triangles], node_y[triangles]
        b = np.roll(y, -1, axis=1) - np.roll(y, 1, axis=1)
        c = np.roll(x, 1, axis=1) - np.roll(x, -1, axis=1)
        area = 0.5 * (b[:, 0] * c[:, 1] - b[:, 1] * c[:, 0])
        del x, y
        u, v = shift_x[triangles], shift_y[triangles]
        shear = np.sum(c * u + b * v, axis=1)
        strain = np.stack([np.einsum("ek,ek->e", b, u), np.einsum("ek,ek->e", c, v), shear], axis=1)
        strain /= 2 * area[:, None]
        del b, c, u, v
        stress = strain @ stiffness
        sx, sy, txy = stress.T
        mises = np.sqrt(sx**2 - sx * sy + sy**2 + 3 * txy**2)
        principal = 0.5 * (sx + sy) + np.hypot(0.5 * (sx - sy), txy)
        energy = 0.5 * thickness * area * np.sum(stress * strain, axis=1)
        nodes = triangles.ravel()
        nodal = np.bincount(nodes, weights=np.repeat(mises * area, 3)) / np.bincount(nodes, weights=np.repeat(area, 3))
        amplitude = 0.5 * principal / (1 - 0.5 * principal / ultimate)
        critical = amplitude > 80.0
        damage = np.zeros_like(amplitude)
        damage[critical] = 0.25 * (amplitude[critical] / 80.0) ** 3
        return nodal, damage, energy, np.sort(mises)[-100:]

    return run
