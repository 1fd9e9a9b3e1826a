"""The VKARRAY_* environment variables, and what else holds for a whole process."""

import os

widens_transforms = True  # As NumPy does. `vkarray run --float32` turns it off.


def _choice(name: str, *choices: str) -> str:
    value = os.environ.get(name) or choices[0]
    if value not in choices:
        raise ValueError(f"{name}={value!r} is not one of {', '.join(choices)}")
    return value


def storage() -> str:
    return _choice("VKARRAY_STORAGE", "auto", "buffer", "texture")


def fallback() -> str:
    return _choice("VKARRAY_FALLBACK", "warn", "error", "allow")


def device() -> str:
    return os.environ.get("VKARRAY_DEVICE", "").strip()


def memory_limit() -> int | None:
    value = os.environ.get("VKARRAY_MEMORY_LIMIT")
    if value and not value.isdecimal():
        raise ValueError(f"VKARRAY_MEMORY_LIMIT={value!r} is not a whole number of bytes")
    return int(value) if value else None


def spills() -> bool:
    """A limit alone means an error at the limit."""
    return _choice("VKARRAY_SPILL", *(("0", "1") if memory_limit() else ("1", "0"))) == "1"


def cache_dir() -> str:
    import platformdirs  # Slow to import, and not needed until the first kernel.

    return os.environ.get("VKARRAY_CACHE_DIR") or platformdirs.user_cache_dir("vkarray")


def disabled() -> set[str]:
    """Features to treat as absent. Naming one that vkarray does not use is harmless."""
    return set(os.environ.get("VKARRAY_DISABLE", "").replace(",", " ").split())
