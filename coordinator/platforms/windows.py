"""Windows, which has access lists for modes, and named events for signals."""

import ctypes
import glob
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from ctypes import byref, wintypes
from pathlib import Path
from typing import Literal

assert sys.platform == "win32"

NAME = "Windows"
HAS_UNIX_PORT = False
STOP_SIGNALS = (signal.SIGTERM, signal.SIGBREAK)
OWN_CONSOLE = subprocess.CREATE_NO_WINDOW  # out of reach of Ctrl-C, and of closing our window
# A file keeps its access list when it is moved. With 0o700, no colleague could open an output.
STAGING_MODE = 0o777
# Mosquitto's installer leaves PATH alone, and shells that are already open lack its variable.
PROGRAM_FOLDERS: tuple[str, ...] = (
    os.path.expandvars("%MOSQUITTO_DIR%"),
    os.path.expandvars(r"%ProgramFiles%\Mosquitto"),
)

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_security = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel.OpenEventW.restype = wintypes.HANDLE
_EVENT_MODIFY_STATE, _TOKEN_QUERY, _TOKEN_USER, _SE_FILE_OBJECT = 0x2, 0x8, 1, 1
_PROTECTED_DACL = wintypes.DWORD(0x80000004)  # set the access list, and inherit no other
_THIS_PROCESS = wintypes.HANDLE(-1)
_EVENT_SECONDS = 2


def expand_wildcards(words: Sequence[str]) -> list[str]:
    """A command line with each pattern replaced by its files, which no shell here does."""
    expanded = []
    for word in words:
        pattern = word.replace("[", "[[]")  # only * and ? are wildcards on Windows
        expanded += sorted(glob.glob(pattern) if {"*", "?"} & set(word) else []) or [word]
    return expanded


def allow_many_open_files() -> None:
    """Windows allows thousands unasked."""


def is_root() -> bool:
    """Whether this is the user whose rights a server gives up when it starts."""
    return False


def restrict_to_owner(folder: Path) -> None:
    """Keep other users from all that the folder holds. The system and administrators stay."""
    rules = "D:P" + "".join(f"(A;OICI;FA;;;{who})" for who in (_own_sid(), "SY", "BA"))
    descriptor, access_list, flag = wintypes.LPVOID(), wintypes.LPVOID(), wintypes.BOOL()
    parse = _security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(parse(rules, 1, byref(descriptor), None))
    try:
        find = _security.GetSecurityDescriptorDacl
        _check(find(descriptor, byref(flag), byref(access_list), byref(flag)))
        if failure := _security.SetNamedSecurityInfoW(
            str(folder), _SE_FILE_OBJECT, _PROTECTED_DACL, None, None, access_list, None
        ):
            raise OSError(None, ctypes.FormatError(failure), str(folder), failure)
    finally:
        _kernel.LocalFree(descriptor)


def tell_mosquitto(pid: int, order: Literal["reload", "shutdown"]) -> None:
    """Have it read its files again, or save its messages and end. It may have ended already."""
    # See its src/signals.c. A thread makes the events, perhaps after it says that it is running.
    deadline = time.monotonic() + _EVENT_SECONDS
    while time.monotonic() < deadline:
        if event := _kernel.OpenEventW(_EVENT_MODIFY_STATE, False, f"mosq{pid}_{order}"):
            _kernel.SetEvent(wintypes.HANDLE(event))
            _kernel.CloseHandle(wintypes.HANDLE(event))
            return
        time.sleep(0.02)


def _own_sid() -> str:
    """The user's, not the folder's owner's: an elevated prompt makes that the administrators."""
    token, size, text = wintypes.HANDLE(), wintypes.DWORD(), wintypes.LPWSTR()
    user = (wintypes.LPVOID * 32)()  # a TOKEN_USER, which starts with a pointer to the SID
    _check(_security.OpenProcessToken(_THIS_PROCESS, _TOKEN_QUERY, byref(token)))
    try:
        read = _security.GetTokenInformation
        _check(read(token, _TOKEN_USER, user, ctypes.sizeof(user), byref(size)))
        _check(_security.ConvertSidToStringSidW(wintypes.LPVOID(user[0]), byref(text)))
        return str(text.value)
    finally:
        _kernel.LocalFree(text)
        _kernel.CloseHandle(token)


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
