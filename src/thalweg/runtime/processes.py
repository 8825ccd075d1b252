"""The one way to start another Python, and to end it with all that it has started in turn."""

import ctypes
import subprocess
import sys
import weakref
from contextlib import suppress
from typing import Any

if sys.platform == "win32":
    from ctypes.wintypes import HANDLE

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = HANDLE
    _SUSPENDED = 0x4
    _ASSIGN_AND_RESUME = 0x901  # the rights to end a process, set its quota and resume it

    class Python(subprocess.Popen[bytes]):
        """This Python started again, out of reach of Ctrl-C and a closed terminal.

        A virtual environment's python.exe only launches the real one. Killed while it does so, it leaves that
        one half started for ever, holding the pipes. So it is put in a job object before it runs at all.
        """

        def __init__(self, arguments: list[str], **options: Any) -> None:
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP | _SUSPENDED
            super().__init__([sys.executable, *arguments], creationflags=flags, **options)
            self._job = HANDLE(_kernel.CreateJobObjectW(None, None))
            weakref.finalize(self, _kernel.CloseHandle, self._job)
            process = HANDLE(_kernel.OpenProcess(_ASSIGN_AND_RESUME, False, self.pid))
            try:
                if not _kernel.AssignProcessToJobObject(self._job, process):
                    self.kill()
                    raise ctypes.WinError(ctypes.get_last_error())
                ctypes.windll.ntdll.NtResumeProcess(process)
            finally:
                _kernel.CloseHandle(process)

        def end(self) -> None:
            """Kill it and its descendants, and wait for it. Any thread may call this."""
            _kernel.TerminateJobObject(self._job, 1)
            self.wait()

else:

    class Python(subprocess.Popen[bytes]):
        """This Python started again, out of reach of Ctrl-C, a closed terminal and a kill of our group."""

        def __init__(self, arguments: list[str], **options: Any) -> None:
            super().__init__([sys.executable, *arguments], start_new_session=True, **options)

        def end(self) -> None:
            """Kill it and its descendants, and wait for it. Any thread may call this."""
            if self.poll() is None:  # after that, its id may be another program's
                end_descendants(self.pid)
                self.kill()
            self.wait()


def end_descendants(pid: int) -> None:
    """Kill all that a process has started, and all that those have."""
    import psutil

    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                descendant.kill()
