"""Progress bars."""

from threading import RLock

from tqdm import tqdm


class Progress(tqdm):
    """tqdm's own lock is one between processes. It starts a helper process, which warns after every abrupt exit."""


Progress.set_lock(RLock())
