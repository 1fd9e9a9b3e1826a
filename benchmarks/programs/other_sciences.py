"""Everyday NumPy programs from further sciences, written without a look at the engine."""

import math

import numpy as np


def _ricker(t, frequency):
    a = (math.pi * (frequency * t - 1.0)) ** 2
    return (1 - 2 * a) * math.exp(-a)


def seismic_shots(dev, large):
    """Acoustic waves from a row of shots in dipping layers, with absorbing sides and a line of geophones."""
    nz, nx, steps = (600, 1600, 400) if large else (64, 160, 25)
    dx, dt, frequency, border = 10.0, 1e-3, 20.0, 20
    rng = np.random.default_rng(40)
    z, x = np.ogrid[:nz, :nx]
    layer = np.minimum((z + x // 25) // (nz // 12), 11)
    model = np.linspace(1800.0, 4200.0, 12)[layer] * (1 + 0.02 * rng.standard_normal((nz, nx)))
    to_edge = np.minimum(np.minimum(x, nx - 1 - x), nz - 1 - z)
    velocity = dev(model.astype(np.float32))
    sponge = dev(np.exp(-((0.015 * np.maximum(border - to_edge, 0)) ** 2)).astype(np.float32))
    shots = dev(np.linspace(2 * border, nx - 2 * border, 5).astype(int))
    geophones = dev(np.arange(border, nx - border, 4))

    def run():
        courant2 = (velocity * dt / dx) ** 2
        p = np.zeros_like(velocity)
        previous = np.zeros_like(p)
        laplacian = np.zeros_like(p)
        illumination = np.zeros_like(p)
        gather = np.zeros_like(p, shape=(steps, len(geophones)))
        for step in range(steps):
            laplacian[2:-2, 2:-2] = (
                4 / 3 * (p[1:-3, 2:-2] + p[3:-1, 2:-2] + p[2:-2, 1:-3] + p[2:-2, 3:-1])
                - 1 / 12 * (p[:-4, 2:-2] + p[4:, 2:-2] + p[2:-2, :-4] + p[2:-2, 4:])
                - 5 * p[2:-2, 2:-2]
            )
            following = 2 * p - previous + courant2 * laplacian
            following[6, shots] += _ricker(step * dt, frequency)
            previous, p = p * sponge, following * sponge
            gather[step] = p[4, geophones]
            illumination += p**2
        return p, gather / np.abs(gather).max(), illumination

    return run


def _gate_rates(v):
    m = 0.1 * (v + 40) / -np.expm1(-(v + 40) / 10), 4 * np.exp(-(v + 65) / 18)
    h = 0.07 * np.exp(-(v + 65) / 20), 1 / (1 + np.exp(-(v + 35) / 10))
    n = 0.01 * (v + 55) / -np.expm1(-(v + 55) / 10), 0.125 * np.exp(-(v + 65) / 80)
    return m, h, n


def hodgkin_huxley(dev, large):
    """Spike counts and latencies of a varied population of Hodgkin-Huxley neurons, by exponential Euler."""
    cells, steps = (100_000, 400) if large else (2_000, 25)
    dt, e_na, e_k, e_leak, g_leak = 0.06, 50.0, -77.0, -54.4, 0.3
    rng = np.random.default_rng(41)
    rest = dev(rng.normal(-65.0, 1.0, cells))
    current = dev(rng.uniform(8.0, 50.0, cells))
    sodium = dev(120.0 * rng.lognormal(0.0, 0.1, cells))
    potassium = dev(36.0 * rng.lognormal(0.0, 0.1, cells))

    def run():
        v = rest.copy()
        gates = [alpha / (alpha + beta) for alpha, beta in _gate_rates(v)]
        spikes = np.zeros_like(v, dtype=np.int32)
        latency = np.full_like(v, steps * dt)
        mean_potential = np.zeros_like(v, shape=steps)
        for step in range(steps):
            for gate, (alpha, beta) in zip(gates, _gate_rates(v)):
                rate = alpha + beta
                gate += (alpha / rate - gate) * (1 - np.exp(-dt * rate))
            m, h, n = gates
            g_na, g_k = sodium * m**3 * h, potassium * n**4
            total = g_na + g_k + g_leak
            target = (g_na * e_na + g_k * e_k + g_leak * e_leak + current) / total
            v_new = target + (v - target) * np.exp(-dt * total)
            fired = (v < 0) & (v_new >= 0)
            latency[fired & (spikes == 0)] = step * dt
            spikes += fired
            v = v_new
            mean_potential[step] = v.mean()
        return v, spikes, latency, mean_potential

    return run


def seir_districts(dev, large):
    """Age-structured SEIR epidemic in districts linked by commuters, who cut contacts as hospitals fill."""
    districts, days = (15_000, 240) if large else (300, 20)
    ages, links = 16, 6
    rng = np.random.default_rng(42)
    group = np.arange(ages)
    mixing = 0.2 + np.exp(-np.abs(group[:, None] - group) / 2)
    contacts = dev(12 * mixing / mixing.sum(axis=1).mean())
    population = dev(rng.lognormal(9.0, 0.7, (districts, 1)) * rng.dirichlet(np.linspace(40, 15, ages), districts))
    destinations = dev((np.arange(districts)[:, None] + rng.integers(-60, 61, (districts, links))) % districts)
    shares = dev(rng.dirichlet(np.ones(links), districts))
    severity = dev(0.002 * np.exp(0.28 * group))
    seeded = dev(rng.choice(districts, districts // 100, replace=False))
    transmission, commuting, onset, recovery = 0.04, 0.15, 1 / 4, 1 / 6

    def run():
        exposed = np.zeros_like(population)
        exposed[seeded, 4:10] = 2.0
        susceptible = population - exposed
        infectious = np.zeros_like(population)
        recovered = np.zeros_like(population)
        residents = population.sum(axis=1)
        in_hospital = np.zeros_like(residents)
        peak = np.zeros_like(residents)
        incidence = []
        for day in range(days):
            prevalence = infectious / population
            away = np.sum(shares[:, :, None] * prevalence[destinations], axis=1)
            travel = commuting if day % 7 < 5 else commuting / 3
            caution = 1 / (1 + 200 * in_hospital / residents)
            force = transmission * caution[:, None] * (((1 - travel) * prevalence + travel * away) @ contacts.T)
            infections = susceptible * -np.expm1(-force)
            cases, recoveries = onset * exposed, recovery * infectious
            susceptible -= infections
            exposed += infections - cases
            infectious += cases - recoveries
            recovered += recoveries
            in_hospital += cases @ severity - in_hospital / 10
            peak = np.maximum(peak, in_hospital)
            incidence.append(cases.sum(axis=0))
        return np.stack(incidence), recovered.sum(axis=1) / residents, 1e5 * peak / residents

    return run


def household_savings(dev, large):
    """Saving under income risk by the endogenous grid method, and the wealth inequality of a cohort."""
    points, households, iterations, years = (30_000, 200_000, 250, 40) if large else (400, 2_000, 15, 8)
    states, discount, aversion, gross_return = 7, 0.96, 2.5, 1.03
    rng = np.random.default_rng(43)
    log_wage = np.linspace(-1.0, 1.0, states)
    chain = np.exp(-0.5 * ((log_wage - 0.9 * log_wage[:, None]) / 0.22) ** 2)
    transition = dev(chain / chain.sum(axis=1, keepdims=True))
    wage = dev(np.exp(log_wage))
    grid = dev(80.0 * np.linspace(0.0, 1.0, points) ** 2)
    inheritance = dev(rng.exponential(1.0, households))
    first_job = dev(rng.integers(0, states, households))
    luck = dev(rng.random((years, households)))

    def run():
        cash = gross_return * grid + wage[:, None]
        consumption = cash.copy()
        savings = np.empty_like(cash)
        for _ in range(iterations):
            marginal_value = discount * gross_return * (transition @ consumption**-aversion)
            implied_cash = marginal_value ** (-1 / aversion) + grid
            for s in range(states):
                savings[s] = np.interp(cash[s], implied_cash[s], grid)
            change = np.max(np.abs(cash - savings - consumption))
            consumption = cash - savings
            if change < 1e-10:
                break
        thresholds = np.cumsum(transition, axis=1)[:, :-1]
        wealth, job = inheritance, first_job
        for draw in luck:
            k = np.clip(np.searchsorted(grid, wealth) - 1, 0, points - 2)
            weight = (wealth - grid[k]) / (grid[k + 1] - grid[k])
            wealth = (1 - weight) * savings[job, k] + weight * savings[job, k + 1]
            job = np.sum(draw[:, None] > thresholds[job], axis=1)
        lorenz = np.cumsum(np.sort(wealth)) / wealth.sum()
        return consumption, wealth, np.percentile(wealth, [25, 50, 75, 99]), 1 - 2 * lorenz.mean()

    return run


def genome_association(dev, large):
    """Quality control, kinship and a covariate-adjusted association scan of genotypes with missing calls."""
    people, variants = (1_000, 30_000) if large else (120, 1_500)
    rng = np.random.default_rng(44)
    allele = rng.integers(2, 128, variants, dtype=np.uint8)
    calls = (rng.integers(0, 256, (2, people, variants), dtype=np.uint8) < allele).sum(axis=0, dtype=np.int8)
    design = np.column_stack([np.ones(people), rng.integers(0, 2, people), rng.standard_normal((people, 4))])
    trait = calls[:, ::500] @ rng.normal(0.0, 0.3, variants // 500) + design @ rng.standard_normal(6)
    calls[rng.integers(0, 256, calls.shape, dtype=np.uint8) < 5] = -1
    genotypes, covariates = dev(calls), dev(design)
    phenotype = dev(trait + rng.standard_normal(people))

    def run():
        counts = np.stack([np.sum(genotypes == copies, axis=0) for copies in range(3)])
        called = counts.sum(axis=0)
        p = (counts[1] + 2 * counts[2] + 0.5) / (2 * called + 1)
        expected = called * np.stack([(1 - p) ** 2, 2 * p * (1 - p), p**2])
        hardy_weinberg = np.sum((counts - expected) ** 2 / expected, axis=0)
        passed = (np.minimum(p, 1 - p) > 0.05) & (called > people * 97 // 100) & (hardy_weinberg < 10.83)
        kept, p = genotypes[:, passed], p[passed]
        z = np.where(kept < 0, 0.0, (kept - 2 * p) / np.sqrt(2 * p * (1 - p)))
        kinship = z @ z.T / z.shape[1]
        projector = np.linalg.inv(covariates.T @ covariates) @ covariates.T
        y = phenotype - covariates @ (projector @ phenotype)
        z -= covariates @ (projector @ z)
        squares = np.sum(z**2, axis=0)
        effect = y @ z / squares
        variance = (y @ y - effect**2 * squares) / (people - covariates.shape[1] - 1)
        chi2 = effect**2 * squares / variance
        best = np.argsort(-chi2)[:20]
        inflation = np.median(chi2) / 0.4549
        return kinship, chi2, np.flatnonzero(passed)[best], inflation, z[:, best] @ effect[best]

    return run


def telescope_stack(dev, large):
    """Calibration, alignment and sigma-clipped stacking of dithered exposures, then aperture photometry."""
    frames, n, stars = (12, 1536, 3_000) if large else (8, 96, 12)
    dither, half = 8, 10
    rng = np.random.default_rng(45)
    offsets = rng.integers(0, dither, (frames, 2)).tolist()
    positions = rng.integers(half + dither, n - half - dither, (2, stars))
    stamp = np.arange(-half, half + 1)
    profile = np.exp(-(stamp[:, None] ** 2 + stamp**2) / 6.0)
    scene = np.zeros((n + dither, n + dither))
    for (y, x), height in zip(positions.T, rng.lognormal(6.0, 0.8, stars)):
        scene[y - half : y + half + 1, x - half : x + half + 1] += height * profile
    axis = np.linspace(-1.0, 1.0, n)
    response = (1 - 0.1 * (axis[:, None] ** 2 + axis**2)) * rng.normal(1.0, 0.01, (n, n))
    pedestal = rng.normal(1000.0, 3.0, (n, n))
    counts = np.empty((frames, n, n), dtype=np.uint16)
    for frame, (dy, dx) in zip(counts, offsets):
        light = scene[dy : dy + n, dx : dx + n] + rng.uniform(300.0, 400.0)
        frame[:] = pedestal + response * light + 15 * rng.standard_normal((n, n), dtype=np.float32)
    cosmic_rays = rng.integers(0, counts.size, counts.size // 2000)
    counts.flat[cosmic_rays] = 40_000
    raw, bias, flat = dev(counts), dev(pedestal), dev(response)
    catalogue, window = dev(positions), dev(stamp)

    def run():
        science = (raw - bias) / (flat / flat.mean())
        science -= np.median(science[:, ::4, ::4], axis=(1, 2), keepdims=True)
        cube = np.stack(
            [image[dither - dy : n - dy, dither - dx : n - dx] for image, (dy, dx) in zip(science, offsets)]
        )
        deviation = np.abs(cube - np.median(cube, axis=0))
        good = deviation <= 4 * 1.4826 * np.median(deviation, axis=0)
        depth = good.sum(axis=0)
        stacked = np.sum(cube * good, axis=0) / depth
        rows, cols = catalogue - dither
        cutouts = stacked[rows[:, None, None] + window[:, None], cols[:, None, None] + window]
        radius = np.hypot(window[:, None], window)
        sky = np.median(cutouts[:, (radius > 7.5) & (radius < 10.5)], axis=1)
        source = (cutouts - sky[:, None, None]) * (radius < 5.5)
        flux = source.sum(axis=(1, 2))
        width = np.sqrt(np.abs(np.sum(source * radius**2, axis=(1, 2)) / (2 * flux)))
        return stacked, depth, 25 - 2.5 * np.log10(np.maximum(flux, 1.0)), 2.355 * width

    return run


def ct_reconstruction(dev, large):
    """Filtered back-projection of a stack of parallel-beam X-ray slices, in Hounsfield units."""
    slices, n, views = (36, 384, 45) if large else (4, 48, 20)
    beam, water = 50_000.0, 0.02
    pixel = 240.0 / n
    rng = np.random.default_rng(46)
    angles = np.linspace(0.0, np.pi, views, endpoint=False)
    detector = pixel * (np.arange(n) - (n - 1) / 2)
    heights = np.linspace(-50.0, 50.0, slices)[:, None, None]
    organs = rng.uniform((-40, -40, -40, 10, -0.004), (40, 40, 40, 35, 0.012), (8, 5))
    attenuation = np.zeros((slices, views, n))
    for x, y, z, radius, mu in [(0.0, 0.0, 0.0, 110.0, water), *organs]:
        miss = detector - (x * np.cos(angles) + y * np.sin(angles))[:, None]
        attenuation += 2 * mu * np.sqrt(np.maximum(radius**2 - miss**2 - (heights - z) ** 2, 0.0))
    photons = dev(rng.poisson(beam * np.exp(-attenuation)).astype(np.float32))
    axis = dev((detector / pixel).astype(np.float32))
    frequency = dev(np.fft.rfftfreq(2 * n).astype(np.float32))

    def run():
        sinogram = -np.log(np.maximum(photons, 1) / beam)
        ramp = frequency * np.sinc(frequency) / pixel
        filtered = np.fft.irfft(np.fft.rfft(sinogram, n=2 * n) * ramp)[..., :n]
        volume = np.zeros_like(filtered, shape=(slices, n, n))
        for view, angle in enumerate(angles):
            t = np.clip(axis * math.cos(angle) + axis[:, None] * math.sin(angle) + (n - 1) / 2, 0, n - 1)
            cell = np.minimum(np.floor(t), n - 2)
            weight, left = t - cell, cell.astype(np.intp)
            projection = filtered[:, view]
            volume += (1 - weight) * projection[:, left] + weight * projection[:, left + 1]
        hounsfield = 1000 * (volume * (math.pi / views) / water - 1)
        hounsfield[:, axis**2 + axis[:, None] ** 2 > (n / 2 - 1) ** 2] = -1000
        core = hounsfield[:, n // 4 : -n // 4, n // 4 : -n // 4]
        return hounsfield, hounsfield.max(axis=1), core.std(axis=(1, 2))

    return run


def forest_census(dev, large):
    """Diversity, biomass, size classes and a species-area curve from a census of the trees in a forest."""
    trees, side, species = (10_000_000, 128, 400) if large else (60_000, 16, 60)
    quadrat, plots = 50.0, side * side
    rng = np.random.default_rng(47)
    xy = rng.uniform(0.0, side * quadrat, (2, trees))
    rank = rng.exponential(species / 12, trees) + xy[0] * (0.5 * species / (side * quadrat))
    easting, northing = dev(xy[0]), dev(xy[1])
    taxon = dev(rank.astype(np.int32) % species)
    diameter = dev(5.0 + rng.exponential(12.0, trees))
    alive = dev(rng.integers(0, 25, trees, dtype=np.uint8) > 0)
    wood_density = dev(rng.uniform(0.3, 0.9, species))
    size_classes = dev(np.geomspace(10.0, 320.0, 21))

    def run():
        counted = alive & (diameter >= 10.0)
        dbh, kind = diameter[counted], taxon[counted]
        plot = (northing[counted] // quadrat).astype(int) * side + (easting[counted] // quadrat).astype(int)
        height = 45.0 * (1 - np.exp(-0.045 * dbh**0.85))
        mass = 0.0673 * (wood_density[kind] * dbh**2 * height) ** 0.976
        tonnes_per_hectare = 10 * np.bincount(plot, weights=mass, minlength=plots) / quadrat**2
        stems, _ = np.histogram(dbh, bins=size_classes)
        abundance = np.bincount(plot * species + kind, minlength=plots * species).reshape(side, side, species)
        share = abundance / abundance.sum(axis=-1, keepdims=True)
        present = abundance > 0
        shannon = -np.sum(share * np.log(np.where(present, share, 1.0)), axis=-1)
        singletons, doubletons = np.sum(abundance == 1, axis=-1), np.sum(abundance == 2, axis=-1)
        chao = present.sum(axis=-1) + singletons * (singletons - 1) / (2 * (doubletons + 1))
        west, east = abundance[:, :-1], abundance[:, 1:]
        bray_curtis = np.abs(east - west).sum(axis=-1) / (east + west).sum(axis=-1)
        richness = [present.sum(axis=-1).mean()]
        while len(present) > 1:
            blocks = len(present) // 2
            present = present.reshape(blocks, 2, blocks, 2, species).any(axis=(1, 3))
            richness.append(present.sum(axis=-1).mean())
        return tonnes_per_hectare.reshape(side, side), stems, shannon, chao, bray_curtis, np.stack(richness)

    return run
