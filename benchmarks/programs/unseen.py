"""Eight everyday NumPy programs: four with many short steps, then four with a few operations on large arrays."""

import math

import numpy as np


def power_grid_swing(dev, large):
    """Power engineering: frequency response of a transmission network after some generators trip."""
    rng = np.random.default_rng(101)
    n, steps = (120_000, 300) if large else (400, 20)
    buses = np.arange(n)
    start = np.concatenate([buses, rng.integers(0, n, n // 2)])
    end = (start + np.concatenate([np.ones_like(buses), rng.integers(2, 200, n // 2)])) % n
    injection = rng.normal(0.0, 0.2, n)
    src, dst = dev(start), dev(end)
    susceptance = dev(rng.uniform(4.0, 10.0, start.size))
    scheduled = dev(injection - injection.mean())
    inertia = dev(rng.uniform(1.0, 4.0, n))
    tripped = dev(rng.choice(np.flatnonzero(injection > 0.1), n // 50, replace=False))
    dt, damping, droop, deadband = 0.02, 0.8, 2.5, 0.01

    def run():
        power = scheduled.copy()
        angle, omega, governor = np.zeros_like(power), np.zeros_like(power), np.zeros_like(power)
        peak_flow = np.zeros_like(susceptance)
        system_frequency = np.zeros_like(power, shape=(steps,))
        total_inertia = inertia.sum()
        for step in range(steps):
            if step == steps // 4:
                power[tripped] = 0.0
            flow = susceptance * np.sin(angle[src] - angle[dst])
            export = np.bincount(src, weights=flow, minlength=n) - np.bincount(dst, weights=flow, minlength=n)
            error = omega - np.clip(omega, -deadband, deadband)
            governor += dt / 0.5 * (-droop * error - governor)
            omega += dt * (power + governor - export - damping * omega) / inertia
            angle += dt * omega
            np.maximum(peak_flow, np.abs(flow), out=peak_flow)
            system_frequency[step] = np.dot(inertia, omega) / total_inertia / (2 * math.pi)
        return angle, peak_flow, system_frequency

    return run


def wheat_season(dev, large):
    """Agronomy: daily growth, water stress and irrigation of wheat fields through one season."""
    rng = np.random.default_rng(202)
    n, days, stations = (250_000, 220, 300) if large else (500, 20, 8)
    season = np.sin(np.linspace(0.2, 2.6, days))[:, None]
    air = dev(7.0 + 14.0 * season + rng.normal(0.0, 2.5, (days, stations)))
    sun = dev((9.0 + 15.0 * season) * rng.uniform(0.5, 1.0, (days, stations)))
    rain = dev(rng.gamma(0.8, 6.0, (days, stations)) * (rng.random((days, stations)) < 0.25))
    station = dev(rng.integers(0, stations, n))
    elevation = dev(rng.uniform(0.0, 700.0, n))
    capacity = dev(rng.uniform(60.0, 200.0, n))
    sowing = dev(rng.integers(0, days // 6, n))
    irrigated = dev(rng.random(n) < 0.3)
    maturity = 9.0 * days

    def run():
        water = 0.5 * capacity
        degree_days, biomass, grain = np.zeros_like(water), np.zeros_like(water), np.zeros_like(water)
        waterings = np.zeros_like(sowing)
        for day in range(days):
            temp = air[day][station] - 0.0065 * elevation
            light = sun[day][station]
            growing = (sowing <= day) & (degree_days < maturity)
            degree_days += np.where(growing, np.clip(temp - 2.0, 0.0, 26.0), 0.0)
            stage = degree_days / maturity
            cover = 1.0 - np.exp(-0.6 * 5.0 * np.sin(0.85 * math.pi * stage) ** 2)
            stress = np.minimum(water / (0.55 * capacity), 1.0)
            demand = 0.0135 * (temp + 17.8) * light / 2.45
            water += rain[day][station] - demand * stress * (0.2 + 0.9 * cover)
            dry = irrigated & growing & (water < 0.45 * capacity)
            water[dry] += 25.0
            waterings += dry
            water = np.minimum(water, capacity)
            growth = 1.3 * light * cover * stress * growing
            biomass += growth
            grain += np.where(stage > 0.6, 0.9 * growth, 0.0)
        return 0.01 * grain, 0.01 * biomass, water, waterings

    return run


def raman_unmixing(dev, large):
    """Analytical chemistry: resolve a Raman map into pure spectra and abundances by non-negative factorisation."""
    rng = np.random.default_rng(303)
    pixels, channels, steps = (1600, 600, 300) if large else (80, 60, 15)
    species = 6
    shift = np.linspace(400.0, 1800.0, channels)
    centres = rng.uniform(450.0, 1750.0, (species, 5, 1))
    widths = rng.uniform(8.0, 30.0, (species, 5, 1))
    pure = (1.0 / (1.0 + ((shift - centres) / widths) ** 2)).sum(axis=1)
    mixture = rng.dirichlet(np.full(species, 0.6), pixels)
    counts = dev(rng.poisson(200.0 * mixture @ pure + 5.0).astype(np.float64))
    first_amounts = dev(rng.uniform(0.5, 1.5, (pixels, species)))
    first_spectra = dev(pure + rng.uniform(0.1, 0.5, pure.shape))
    eps = 1e-9

    def run():
        amounts, spectra = first_amounts.copy(), first_spectra.copy()
        misfit = []
        for step in range(steps):
            ratio = counts / (amounts @ spectra + eps)
            amounts *= (ratio @ spectra.T) / spectra.sum(axis=1)
            ratio = counts / (amounts @ spectra + eps)
            spectra *= (amounts.T @ ratio) / amounts.sum(axis=0)[:, None]
            area = spectra.sum(axis=1, keepdims=True)
            spectra /= area
            amounts *= area.T
            if step % 10 == 0:
                model = amounts @ spectra
                misfit.append(np.mean((counts - model) ** 2 / (model + eps)))
        return spectra, amounts / amounts.sum(axis=1, keepdims=True), np.stack(misfit)

    return run


def sediment_porewater(dev, large):
    """Geochemistry: burial, mixing and oxidation of organic carbon in many sea-floor sediment cores."""
    rng = np.random.default_rng(404)
    cores, layers, steps = (4000, 80, 300) if large else (30, 24, 20)
    dz, dt, burial, d_oxygen, d_sulfate = 0.25, 0.02, 0.02, 0.9, 0.5
    depth = dz * np.arange(layers)
    first_carbon = dev(rng.uniform(20.0, 80.0, (cores, 1)) * np.exp(-depth / 8.0))
    bottom_oxygen = dev(rng.uniform(0.05, 0.3, cores))
    fallout = dev(rng.uniform(0.05, 0.5, cores))
    decay = dev(0.004 * 2.2 ** (rng.uniform(-1.0, 1.0, (cores, 1))))
    bioturbation = dev(0.05 * np.exp(-((depth[1:] / 5.0) ** 2)))

    def run():
        carbon = first_carbon.copy()
        oxygen, sulfate = np.zeros_like(carbon), np.full_like(carbon, 28.0)
        oxygen[:, 0] = bottom_oxygen
        uptake = np.zeros_like(bottom_oxygen)
        flux = np.zeros_like(carbon, shape=(cores, layers + 1))
        for step in range(steps):
            oxic = oxygen / (oxygen + 0.02)
            aerobic = decay * carbon * oxic
            anaerobic = 0.2 * decay * carbon * (1.0 - oxic) * sulfate / (sulfate + 1.6)
            flux[:, 0] = fallout * (1.0 + 0.5 * math.sin(2 * math.pi * step / steps))
            flux[:, 1:-1] = burial * carbon[:, :-1] - bioturbation * np.diff(carbon, axis=1) / dz
            flux[:, -1] = burial * carbon[:, -1]
            carbon -= dt * (np.diff(flux, axis=1) / dz + aerobic + anaerobic)
            for solute, diffusivity, sink in ((oxygen, d_oxygen, aerobic), (sulfate, d_sulfate, 0.5 * anaerobic)):
                curvature = (solute[:, 2:] - 2.0 * solute[:, 1:-1] + solute[:, :-2]) / dz**2
                solute[:, 1:-1] += dt * (diffusivity * curvature - sink[:, 1:-1])
                solute[:, -1] = solute[:, -2]
            uptake += dt * d_oxygen * (oxygen[:, 0] - oxygen[:, 1]) / dz
        return carbon, oxygen, sulfate, uptake

    return run


def reinsurance_layers(dev, large):
    """Actuarial science: annual losses, return periods and tail risk of a claims table under reinsurance."""
    rng = np.random.default_rng(505)
    n, years = (12_000_000, 200_000) if large else (20_000, 1000)
    classes = 12
    year = dev(rng.integers(0, years, n, dtype=np.int32))
    business = dev(rng.integers(0, classes, n, dtype=np.int32))
    ground_up = dev(rng.lognormal(10.0, 1.6, n))
    inflation = dev(rng.uniform(1.0, 1.25, classes))
    deductible = dev(rng.uniform(1e3, 1e4, classes))
    limit = dev(rng.uniform(5e6, 2e7, classes))
    ranks = dev(np.array([years - years // period for period in (10, 50, 100, 200, 500)]))
    layers = ((2.5e5, 7.5e5), (1e6, 2e6), (3e6, 7e6))

    def run():
        gross = np.minimum(np.maximum(ground_up * inflation[business] - deductible[business], 0.0), limit[business])
        net = np.bincount(year, weights=gross, minlength=years)
        premiums = []
        for attachment, width in layers:
            hit = gross > attachment
            ceded = np.minimum(gross[hit] - attachment, width)
            recovered = np.minimum(np.bincount(year[hit], weights=ceded, minlength=years), 3.0 * width)
            net -= recovered
            premiums.append(recovered.mean() + 0.15 * recovered.std())
        return_levels = np.sort(net)[ranks]
        in_tail = (net >= return_levels[2])[year]
        tail_by_class = np.bincount(business[in_tail], weights=gross[in_tail], minlength=classes) / (years // 100)
        paid = np.sort(gross[gross > 0.0])
        lorenz = np.cumsum(paid) / paid.sum()
        largest = paid[-(n // 100) :]
        tail_index = 1.0 / np.mean(np.log(largest / largest[0]))
        return np.stack(premiums), return_levels, tail_by_class, lorenz[::1000], tail_index

    return run


def sleep_eeg(dev, large):
    """Sleep medicine: band powers, spectral entropy and coherence in 30-second epochs of an overnight EEG."""
    rng = np.random.default_rng(606)
    channels, epochs = (6, 960) if large else (3, 8)
    rate, window = 128, 512
    samples = 30 * rate
    time = np.arange(epochs * samples) / rate
    rhythm = 30.0 * np.sin(2 * np.pi * 1.5 * time) + 12.0 * np.sin(2 * np.pi * 10.2 * time)
    raw = rng.standard_normal((channels, time.size), dtype=np.float32)
    raw *= 15.0
    raw += rng.uniform(-1.0, 1.0, (channels, 1)).astype(np.float32) * rhythm.astype(np.float32)
    raw[0, rng.integers(0, time.size, epochs // 8)] += 900.0
    recording = dev(raw)
    taper = dev(np.hanning(window).astype(np.float32))
    frequency = dev(np.fft.rfftfreq(window, 1.0 / rate))
    bands = ((0.5, 4.0), (4.0, 8.0), (8.0, 12.0), (12.0, 16.0), (16.0, 30.0))

    def run():
        eeg = (recording - recording.mean(axis=0)).reshape(channels, epochs, samples)
        clean = np.abs(eeg).max(axis=(0, 2)) < 300.0
        eeg = eeg[:, clean]
        segments = np.stack(
            [eeg[:, :, i : i + window] for i in range(0, samples - window + 1, 3 * window // 4)], axis=2
        )
        segments -= segments.mean(axis=-1, keepdims=True)
        segments *= taper
        spectrum = np.fft.rfft(segments, axis=-1)
        psd = 2.0 * np.mean(np.abs(spectrum) ** 2, axis=2) / (rate * np.sum(taper**2))
        power = np.stack([psd[:, :, (frequency >= lo) & (frequency < hi)].sum(axis=-1) for lo, hi in bands], axis=-1)
        share = psd / psd.sum(axis=-1, keepdims=True)
        entropy = -np.sum(share * np.log2(share), axis=-1)
        cross = np.mean(spectrum[0] * np.conj(spectrum[1]), axis=(0, 1))
        auto = np.mean(np.abs(spectrum[:2]) ** 2, axis=(1, 2))
        coherence = np.abs(cross) ** 2 / (auto[0] * auto[1])
        mobility = np.sqrt(np.diff(eeg, axis=-1).var(axis=-1) / eeg.var(axis=-1))
        return power * (rate / window), entropy, coherence, np.median(mobility, axis=1), clean.sum()

    return run


def proteomics_batches(dev, large):
    """Proteomics: quantile-normalise peptide intensities, remove batch effects and test cases against controls."""
    rng = np.random.default_rng(707)
    samples, peptides = (160, 50_000) if large else (24, 400)
    batches = 4
    case = np.arange(samples) % 2 == 1
    batch = np.arange(samples) * batches // samples
    level = rng.normal(0.0, 0.5, (samples, peptides))
    level += rng.normal(20.0, 2.0, peptides) + rng.normal(0.0, 0.3, (samples, 1))
    level += rng.normal(0.0, 0.25, (batches, peptides))[batch]
    level[case, : peptides // 20] += 0.6
    intensity = dev(np.exp2(level))
    is_case, batch_of = dev(case), dev(batch)
    rows = dev(np.arange(samples)[:, None])
    n_case = int(case.sum())
    n_control = samples - n_case

    def run():
        order = np.argsort(intensity, axis=1)
        reference = np.log2(intensity[rows, order]).mean(axis=0)
        x = np.empty_like(intensity)
        x[rows, order] = reference
        overall = np.median(x, axis=0)
        for b in range(batches):
            members = batch_of == b
            x[members] -= x[members].mean(axis=0) - overall
        cases, controls = x[is_case], x[~is_case]
        fold_change = cases.mean(axis=0) - controls.mean(axis=0)
        error = np.sqrt(cases.var(axis=0, ddof=1) / n_case + controls.var(axis=0, ddof=1) / n_control)
        score = fold_change / (error + np.percentile(error, 5))
        hits = np.flatnonzero((np.abs(score) > 2.0) & (np.abs(fold_change) > 0.3))
        return fold_change, score, hits, np.corrcoef(x - overall)

    return run


def bone_surface(dev, large):
    """Biological anthropology: area, volume, inertia and facet orientation of a triangulated bone scan."""
    rng = np.random.default_rng(808)
    rings, around = (1500, 1400) if large else (40, 36)
    u = np.linspace(0.0, np.pi, rings)[:, None]
    v = np.linspace(0.0, 2 * np.pi, around, endpoint=False)
    radius = np.sin(u) * (14.0 + 16.0 * np.cos(u) ** 2 + 2.0 * np.cos(3 * v)) + 0.05
    radius += rng.uniform(-0.002, 0.002, radius.shape)
    height = -160.0 * np.cos(u) + 0.2 * radius * np.sin(v)
    points = np.stack([radius * np.cos(v) + 40.0, 0.8 * radius * np.sin(v) + 25.0, height + 180.0], axis=-1)
    index = np.arange(rings * around, dtype=np.int32).reshape(rings, around)
    beside = np.roll(index, -1, axis=1)
    corners = [index[:-1], beside[:-1], beside[1:], index[:-1], beside[1:], index[1:]]
    vertices = dev(points.reshape(-1, 3))
    faces = dev(np.stack(corners, axis=-1).reshape(-1, 3))

    def run():
        middle = vertices.mean(axis=0)
        centred = vertices - middle
        a, b, c = centred[faces[:, 0]], centred[faces[:, 1]], centred[faces[:, 2]]
        normal = np.cross(b - a, c - a)
        area = 0.5 * np.linalg.norm(normal, axis=1)
        cone = np.einsum("ij,ij->i", a, normal) / 6.0
        volume = cone.sum()
        corner_sum = a + b + c
        offset = cone @ corner_sum / (4.0 * volume)
        moment = sum((p * cone[:, None]).T @ p for p in (a, b, c, corner_sum)) / 20.0
        moment -= volume * np.outer(offset, offset)
        tilt = np.degrees(np.arctan2(np.hypot(normal[:, 0], normal[:, 1]), normal[:, 2]))
        area_by_tilt = np.bincount((tilt / 7.0).astype(np.int64), weights=area, minlength=26)
        vertex_area = np.bincount(faces.ravel(), weights=np.repeat(area / 3.0, 3))
        return area.sum(), volume, middle + offset, np.linalg.eigvalsh(moment), area_by_tilt, vertex_area

    return run
