"""Everyday NumPy programs from fluids, chemistry, electromagnetics, statistics and the earth sciences."""

import math

import numpy as np

_D2Q9 = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
_D2Q9_WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
_D2Q9_OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def lattice_boltzmann(dev, large):
    """D2Q9 BGK flow past a cylinder in a periodic box."""
    ny, nx = (768, 1536) if large else (48, 96)
    rng = np.random.default_rng(20)
    f0 = np.array(_D2Q9_WEIGHTS)[:, None, None] * (1.0 + 0.01 * rng.random((9, ny, nx)))
    f0[1] += 0.03
    yy, xx = np.mgrid[:ny, :nx]
    start = dev(f0)
    cylinder = dev((xx - nx // 4) ** 2 + (yy - ny // 2) ** 2 < (ny // 8) ** 2)
    c = dev(np.array(_D2Q9, dtype=float))
    opposite = dev(np.array(_D2Q9_OPPOSITE))
    tau = 0.7

    def run():
        f = start.copy()
        for _ in range(15):
            for i, (cx, cy) in enumerate(_D2Q9):
                f[i] = np.roll(f[i], (cy, cx), axis=(0, 1))
            bounced = f[:, cylinder][opposite]
            rho = f.sum(axis=0)
            ux, uy = np.tensordot(c.T, f, axes=1) / rho
            feq = np.empty_like(f)
            for i, ((cx, cy), w) in enumerate(zip(_D2Q9, _D2Q9_WEIGHTS)):
                cu = cx * ux + cy * uy
                feq[i] = w * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * (ux**2 + uy**2))
            f += (feq - f) / tau
            f[:, cylinder] = bounced
        ux[cylinder] = 0
        uy[cylinder] = 0
        vorticity = np.roll(uy, -1, axis=1) - np.roll(uy, 1, axis=1) - np.roll(ux, -1, axis=0) + np.roll(ux, 1, axis=0)
        return rho, np.hypot(ux, uy), vorticity

    return run


def _periodic_laplacian(a):
    p = np.pad(a, 1, mode="wrap")
    return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * a


def gray_scott(dev, large):
    """Gray-Scott reaction and diffusion from a seeded square."""
    n = 3200 if large else 128
    noise = dev(np.random.default_rng(21).random((2, n, n), dtype=np.float32))
    du, dv, feed, kill = 0.16, 0.08, 0.035, 0.065

    def run():
        u = np.ones_like(noise[0])
        v = np.zeros_like(u)
        seed = slice(3 * n // 8, 5 * n // 8)
        u[seed, seed] = 0.5
        v[seed, seed] = 0.25
        u -= 0.02 * noise[0]
        v += 0.02 * noise[1]
        for _ in range(30):
            uvv = u * v * v
            u += du * _periodic_laplacian(u) - uvv + feed * (1 - u)
            v += dv * _periodic_laplacian(v) + uvv - (feed + kill) * v
            np.clip(v, 0.0, 1.0, out=v)
        return u, v

    return run


def fdtd_cavity(dev, large):
    """Three-dimensional Yee scheme in a metal cavity with a dielectric sphere, a dipole and a probe."""
    n = 224 if large else 28
    z, y, x = np.ogrid[:n, :n, :n]
    sphere = (x - n // 3) ** 2 + (y - n // 2) ** 2 + (z - n // 2) ** 2 < (n // 5) ** 2
    permittivity = dev(np.where(sphere, 4.0, 1.0).astype(np.float32))
    background = dev(0.01 * np.random.default_rng(22).standard_normal((n, n, n), dtype=np.float32))
    courant, steps, mid = 0.5, 20, n // 2

    def run():
        ex, ey, ez, hx, hy = (np.zeros_like(background) for _ in range(5))
        hz = background.copy()
        ce = courant / permittivity[1:-1, 1:-1, 1:-1]
        probe = np.zeros_like(background, shape=steps)
        inner = (slice(1, -1),) * 3
        for step in range(steps):
            hx[:, :-1, :-1] -= courant * (np.diff(ez, axis=1)[:, :, :-1] - np.diff(ey, axis=2)[:, :-1, :])
            hy[:-1, :, :-1] -= courant * (np.diff(ex, axis=2)[:-1, :, :] - np.diff(ez, axis=0)[:, :, :-1])
            hz[:-1, :-1, :] -= courant * (np.diff(ey, axis=0)[:, :-1, :] - np.diff(ex, axis=1)[:-1, :, :])
            ex[inner] += ce * (hz[inner] - hz[1:-1, :-2, 1:-1] - hy[inner] + hy[1:-1, 1:-1, :-2])
            ey[inner] += ce * (hx[inner] - hx[1:-1, 1:-1, :-2] - hz[inner] + hz[:-2, 1:-1, 1:-1])
            ez[inner] += ce * (hy[inner] - hy[:-2, 1:-1, 1:-1] - hx[inner] + hx[1:-1, :-2, 1:-1])
            ez[mid, mid, mid] += math.exp(-(((step - 8) / 3.0) ** 2))
            probe[step] = ez[mid + 2, mid, mid]
        density = permittivity * (ex**2 + ey**2 + ez**2) + hx**2 + hy**2 + hz**2
        return ez, probe, 0.5 * density.sum(axis=2)

    return run


def ising_checkerboard(dev, large):
    """Metropolis sweeps of the square-lattice Ising model, one sublattice at a time."""
    n, sweeps = (3200, 6) if large else (128, 6)
    rng = np.random.default_rng(23)
    start = dev(2 * rng.integers(0, 2, (n, n), dtype=np.int8) - 1)
    uniforms = dev(rng.random((sweeps, n, n)))
    index = dev(np.arange(n))
    beta = 0.42

    def run():
        spins = start.copy()
        black = (index[:, None] + index[None, :]) % 2 == 0
        magnetisation = []
        for u in uniforms:
            for colour in (black, ~black):
                field = np.roll(spins, 1, 0) + np.roll(spins, -1, 0) + np.roll(spins, 1, 1) + np.roll(spins, -1, 1)
                cost = 2 * spins * field
                flip = colour & ((cost <= 0) | (u < np.exp(-beta * cost.astype(float))))
                spins[flip] *= -1
            magnetisation.append(spins.sum())
        energy = -np.sum(spins * (np.roll(spins, 1, 0) + np.roll(spins, 1, 1)))
        return spins, np.stack(magnetisation), energy

    return run


def logistic_regression(dev, large):
    """Ridge-penalised logistic regression by gradient descent with momentum."""
    n, dim = (1_000_000, 60) if large else (4_000, 30)
    rng = np.random.default_rng(24)
    data = rng.standard_normal((n, dim), dtype=np.float32)
    truth = (2.0 * rng.standard_normal(dim) / math.sqrt(dim)).astype(np.float32)
    outcome = dev(data @ truth + 0.5 > rng.logistic(size=n))
    features = dev(data)
    rate, momentum, ridge = 0.5, 0.5, 1e-3

    def run():
        mean = features.mean(axis=0, dtype=np.float64)
        scale = features.std(axis=0, dtype=np.float64)
        x = ((features - mean) / scale).astype(np.float32)
        x = np.hstack([np.ones_like(x[:, :1]), x])
        y = outcome.astype(np.float32)
        w = np.zeros_like(x[0])
        velocity = np.zeros_like(w)
        losses = []
        for _ in range(40):
            logits = x @ w
            p = 1 / (1 + np.exp(-logits))
            losses.append(np.mean(np.logaddexp(0, logits) - y * logits))
            grad = x.T.dot(p - y) / n
            grad[1:] += ridge * w[1:]
            if np.linalg.norm(grad) < 1e-6:
                break
            velocity = momentum * velocity - rate * grad
            w += velocity
        return w, p, np.stack(losses)

    return run


def pca(dev, large):
    """Principal components of a set of spectra, with outlier scores and a regression on the scores."""
    n, bands, keep = (200_000, 256, 8) if large else (3_000, 48, 8)
    rng = np.random.default_rng(25)
    latent = rng.standard_normal((n, keep))
    directions = np.linalg.qr(rng.standard_normal((bands, keep)))[0]
    data = rng.random((n, bands))
    data += (latent * np.linspace(10.0, 3.0, keep)) @ directions.T
    spectra = dev(data)
    target = dev(latent @ rng.standard_normal(keep) + 0.1 * rng.standard_normal(n))

    def run():
        centred = spectra - np.mean(spectra, axis=0)
        covariance = np.cov(centred, rowvar=False)
        values, vectors = np.linalg.eigh(covariance)
        top = np.argsort(values)[::-1][:keep]
        components = vectors[:, top]
        scores = centred @ components
        explained = np.cumsum(values[top]) / np.trace(covariance)
        residual = np.linalg.norm(centred - scores @ components.T, axis=1)
        hotelling = np.sum(np.square(scores) / values[top], axis=1)
        coefficients = np.linalg.solve(scores.T @ scores, scores.T @ target)
        return explained, residual, hotelling, components @ coefficients

    return run


def _lj_forces(pos, box, cutoff):
    d = pos[:, np.newaxis, :] - pos[np.newaxis, :, :]
    d -= box * np.round(d / box)
    r2 = np.einsum("ijk,ijk->ij", d, d)
    np.fill_diagonal(r2, np.inf)
    near = r2 < cutoff**2
    inv6 = 1.0 / r2[near] ** 3
    strength = np.zeros_like(r2)
    strength[near] = 24.0 * inv6 * (2.0 * inv6 - 1.0) / r2[near]
    potential = 2.0 * np.sum(inv6 * (inv6 - 1.0))
    return np.einsum("ij,ijk->ik", strength, d), potential


def lennard_jones(dev, large):
    """Velocity Verlet for a warm Lennard-Jones crystal with minimum images and velocity rescaling."""
    cells = 10 if large else 4
    spacing, cutoff, dt, temperature = 1.68, 2.5, 0.004, 0.7
    box = cells * spacing
    rng = np.random.default_rng(26)
    corners = np.indices((cells,) * 3).reshape(3, -1).T
    fcc = np.array([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
    sites = spacing * (corners[:, None, :] + fcc + 0.25).reshape(-1, 3)
    pos0 = dev(sites + 0.04 * rng.standard_normal(sites.shape))
    vel0 = dev(rng.standard_normal(sites.shape))

    def run():
        pos = pos0.copy()
        vel = vel0 - vel0.mean(axis=0)
        force, potential = _lj_forces(pos, box, cutoff)
        for _ in range(4):
            vel *= math.sqrt(temperature / float(np.mean(vel**2)))
            vel += 0.5 * dt * force
            pos = np.mod(pos + dt * vel, box)
            force, potential = _lj_forces(pos, box, cutoff)
            vel += 0.5 * dt * force
        return pos, vel, force, potential / len(pos)

    return run


def particle_in_cell(dev, large):
    """One-dimensional electrostatic two-stream plasma with cloud-in-cell weighting."""
    n, cells = (10_000_000, 4096) if large else (30_000, 128)
    length, dt = 50.0, 0.1
    dx = length / cells
    rng = np.random.default_rng(27)
    x = rng.uniform(0.0, length, n)
    v = 3.0 + 0.5 * rng.standard_normal(n)
    v[n // 2 :] *= -1
    x0 = dev((x + 0.5 * np.sin(4 * np.pi * x / length)) % length)
    v0 = dev(v)
    k = dev(2 * np.pi * np.fft.fftfreq(cells, d=dx))

    def run():
        x, v = x0.copy(), v0.copy()
        field_energy = []
        for _ in range(8):
            s = x / dx
            left = np.floor(s).astype(int)
            frac = s - left
            left %= cells
            right = (left + 1) % cells
            density = np.zeros_like(k)
            np.add.at(density, left, 1.0 - frac)
            np.add.at(density, right, frac)
            rho_hat = np.fft.fft(1.0 - density * cells / n)
            field_hat = np.zeros_like(rho_hat)
            field_hat[1:] = rho_hat[1:] / (1j * k[1:])
            field = np.fft.ifft(field_hat).real
            v -= dt * (field[left] * (1.0 - frac) + field[right] * frac)
            x += dt * v
            x %= length
            field_energy.append(0.5 * dx * np.sum(field**2))
        return v, field, np.stack(field_energy)

    return run


def haversine_neighbours(dev, large):
    """Nearest weather stations on the sphere, with bearings and inverse-distance interpolation."""
    n_sites, n_stations = (10_000, 5_000) if large else (500, 400)
    rng = np.random.default_rng(28)
    sites = dev(rng.uniform((-60.0, -180.0), (70.0, 180.0), (n_sites, 2)))
    stations = dev(rng.uniform((-60.0, -180.0), (70.0, 180.0), (n_stations, 2)))
    rainfall = dev(rng.gamma(2.0, 400.0, n_stations))
    radius, neighbours = 6371.0, 5

    def run():
        lat1, lon1 = np.radians(sites).T
        lat2, lon2 = np.radians(stations).T
        dlat = lat2 - lat1[:, None]
        dlon = lon2 - lon1[:, None]
        a = np.sin(dlat / 2) ** 2 + np.outer(np.cos(lat1), np.cos(lat2)) * np.sin(dlon / 2) ** 2
        distance = 2 * radius * np.arcsin(np.sqrt(np.minimum(a, 1.0)))
        nearest = distance.argmin(axis=1)
        within_500km = np.count_nonzero(distance < 500.0, axis=1)
        closest = np.argpartition(distance, neighbours, axis=1)[:, :neighbours]
        weights = 1.0 / np.take_along_axis(distance, closest, axis=1) ** 2
        estimate = np.average(rainfall[closest], axis=1, weights=weights)
        lat, turn = lat2[nearest], lon2[nearest] - lon1
        bearing = np.arctan2(
            np.sin(turn) * np.cos(lat),
            np.cos(lat1) * np.sin(lat) - np.sin(lat1) * np.cos(lat) * np.cos(turn),
        )
        return nearest, within_500km, estimate, np.degrees(bearing) % 360

    return run


def split_step_schroedinger(dev, large):
    """Gross-Pitaevskii vortex moving in an elliptical trap, by split-step Fourier."""
    n = 3200 if large else 128
    extent, dt, coupling = 20.0, 0.005, 10.0
    dx = extent / n
    axis = dev(np.linspace(-extent / 2, extent / 2, n, endpoint=False))
    wavenumber = dev(2 * np.pi * np.fft.fftfreq(n, d=dx))

    def run():
        x, y = np.meshgrid(axis, axis, indexing="ij")
        kx, ky = np.meshgrid(wavenumber, wavenumber, indexing="ij")
        trap = 0.5 * (x**2 + 1.3 * y**2)
        kinetic = np.exp(-0.5j * dt * (kx**2 + ky**2))
        psi = (x - 1.0 + 1j * y) * np.exp(-((x - 1.0) ** 2 + y**2) / 2 + 2j * y)
        psi /= np.sqrt(np.sum(np.abs(psi) ** 2) * dx**2)
        for _ in range(5):
            psi *= np.exp(-1j * dt * (trap + coupling * (psi.real**2 + psi.imag**2)))
            psi = np.fft.ifft2(kinetic * np.fft.fft2(psi))
        momentum_density = np.abs(np.fft.fftshift(np.fft.fft2(psi))) ** 2
        mean_x = np.real(np.sum(psi.conj() * x * psi)) * dx**2
        return psi, momentum_density / momentum_density.sum(), mean_x

    return run


def game_of_life(dev, large):
    """Conway's Life inside a dead border, tracking the age of each cell."""
    n = 6144 if large else 256
    soup = dev((np.random.default_rng(29).integers(0, 3, (n, n), dtype=np.uint8) == 0).astype(np.uint8))

    def run():
        board = soup.copy()
        board[0, :] = board[-1, :] = board[:, 0] = board[:, -1] = 0
        age = np.zeros_like(board)
        for _ in range(24):
            neighbours = sum(
                board[1 + i : n - 1 + i, 1 + j : n - 1 + j] for i in (-1, 0, 1) for j in (-1, 0, 1) if (i, j) != (0, 0)
            )
            alive = board[1:-1, 1:-1] == 1
            board[1:-1, 1:-1] = (neighbours == 3) | np.logical_and(alive, neighbours == 2)
            age += 1
            age *= board
            if not board.any():
                break
        tiles = board.reshape(n // 32, 32, n // 32, 32).sum(axis=(1, 3))
        ages, counts = np.unique(age[age > 0], return_counts=True)
        rows, cols = np.nonzero(age >= 16)
        return board, tiles, ages, counts, rows, cols

    return run


def climate_anomalies(dev, large):
    """Anomalies, trends, gradients and an area-weighted index from gappy monthly temperatures."""
    years, nlat, nlon = (40, 180, 360) if large else (12, 24, 48)
    months = 12 * years
    rng = np.random.default_rng(30)
    latitudes = np.linspace(-90.0, 90.0, 2 * nlat + 1)[1::2]
    dates = (np.arange(months) + 0.5) / 12
    phi = np.deg2rad(latitudes)
    signal = 250.0 + 50.0 * np.cos(phi) - 12.0 * np.outer(np.cos(2 * np.pi * dates), np.sin(phi))
    data = rng.standard_normal((months, nlat, nlon))
    data += (signal + 0.03 * dates[:, None])[:, :, None]
    data[rng.integers(0, 20, data.shape, dtype=np.uint8) == 0] = np.nan
    temperature, lat, time = dev(data), dev(latitudes), dev(dates)
    days = dev(np.arange(365 * years) / 365)

    def run():
        by_year = temperature.reshape(years, 12, nlat, nlon)
        climatology = np.nanmean(by_year, axis=0)
        anomaly = (by_year - climatology).reshape(-1, nlat, nlon)
        spread = np.nanstd(anomaly, axis=0)
        observed = ~np.isnan(anomaly)
        filled = np.nan_to_num(anomaly)
        area = np.cos(np.deg2rad(lat))
        index = np.einsum("tij,i->t", filled, area) / np.einsum("tij,i->t", observed.astype(float), area)
        t = time - time.mean()
        trend = np.einsum("t,tij->ij", t, filled) / np.sum(observed * t[:, None, None] ** 2, axis=0)
        d_lat, d_lon = np.gradient(climatology, 180.0 / nlat, 360.0 / nlon, axis=(1, 2))
        fronts = np.sqrt(d_lat**2 + (d_lon / area[:, None]) ** 2).max(axis=0)
        smooth = np.convolve(index, np.ones_like(index[:13]) / 13, mode="same")
        daily = np.interp(days, time, smooth)
        hot_months = np.sum(anomaly > 2 * spread, axis=(1, 2))
        return index, trend, fronts, daily, hot_months, np.nanmax(anomaly, axis=0)

    return run
