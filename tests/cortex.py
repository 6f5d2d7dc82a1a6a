"""For tests of the C library on a Cortex-M0+: builds it, and counts instructions in an emulator."""

import struct
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile
from unicorn import (
    UC_ARCH_ARM,
    UC_HOOK_BLOCK,
    UC_MODE_MCLASS,
    UC_MODE_THUMB,
    UC_PROT_EXEC,
    UC_PROT_READ,
    Uc,
    arm_const,
)

from tests import samples
from tests.c_library import SOURCE, check, spelt_out, tool
from tests.interpreters import finished

OPTIONS = ["-mcpu=cortex-m0plus", "-mthumb", "-Os", "-ffunction-sections", "-fdata-sections"]
FUNCTIONS = ("leafcast_find", "leafcast_open", "leafcast_predict")
_FLASH, _FLASH_BYTES, _RAM, _RAM_BYTES = 0, 2**22, 0x20000000, 2**14
_DATA, _RETURN = 2**21 + 1, _FLASH_BYTES - 4  # an expert lies at an odd address
_STACK_BYTES, _PAINT = 4096, b"\xa5"
_WIDE = 0xE800  # an instruction that starts so has a second half
_ARGUMENTS = [getattr(arm_const, f"UC_ARM_REG_R{i}") for i in range(4)]


@dataclass(frozen=True)
class Program:
    segments: list[tuple[int, bytes]]
    symbols: dict[str, int]
    own_bytes: int  # code and constants, before linking
    ram_bytes: int

    @property
    def flash_bytes(self):
        """With all that it pulls in from the compiler's helpers, libc and libm."""
        return sum(len(data) for _, data in self.segments)


def build(source, functions, *options):
    """With no start-up code, so that all of it is there for these functions."""
    gcc, kept = tool("arm-none-eabi-gcc"), [f"-Wl,-u,{name}" for name in functions]
    linking = ["-nostartfiles", "--specs=nano.specs", f"-Wl,--gc-sections,-e,{functions[0]}"]
    with tempfile.TemporaryDirectory() as folder:
        finished([gcc, *OPTIONS, *options, "-c", source, "-o", "own.o"], folder)
        finished([gcc, *OPTIONS, *linking, *kept, "own.o", "-lm", "-o", "all.elf"], folder)
        with Path(folder, "own.o").open("rb") as own, Path(folder, "all.elf").open("rb") as whole:
            elf = ELFFile(whole)
            loaded = _loaded(elf)
            symbols = elf.get_section_by_name(".symtab").iter_symbols()
            return Program(
                [
                    (each["sh_addr"], each.data())
                    for each in loaded
                    if each["sh_type"] != "SHT_NOBITS"
                ],
                {each.name: each["st_value"] for each in symbols},
                sum(each["sh_size"] for each in _loaded(ELFFile(own))),
                sum(each["sh_size"] for each in loaded if each["sh_flags"] & 1),
            )


def _loaded(elf):
    return [each for each in elf.iter_sections() if each["sh_flags"] & 2 and each["sh_size"]]


@cache
def library(exact=False):
    return build(SOURCE, FUNCTIONS, "-std=c99", f"-DLEAFCAST_EXACT={exact:d}")


class Processor:
    """`instructions` is that of the last call, and `stack_bytes` the most of any."""

    def __init__(self, program):
        self.instructions, self._symbols, self._free = 0, program.symbols, _RAM + _STACK_BYTES
        self.core = core = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
        core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
        core.mem_map(_FLASH, _FLASH_BYTES, UC_PROT_READ | UC_PROT_EXEC)
        core.mem_map(_RAM, _RAM_BYTES)
        core.mem_write(_RAM, _PAINT * _STACK_BYTES)
        for address, data in program.segments:
            core.mem_write(address, data)
        self._lengths = {}
        core.hook_add(UC_HOOK_BLOCK, self._count)

    def _count(self, core, address, size, _):
        """A block runs whole, as this processor has no conditional instruction but a branch."""
        if (address, size) not in self._lengths:
            halves = iter(struct.unpack(f"<{size // 2}H", core.mem_read(address, size)))
            starts = [(half, half >= _WIDE and next(halves)) for half in halves]
            self._lengths[address, size] = len(starts)
        self.instructions += self._lengths[address, size]

    @property
    def stack_bytes(self):
        return len(self.core.mem_read(_RAM, _STACK_BYTES).lstrip(_PAINT))

    def put(self, data):
        """The address of a copy in RAM, which lasts until the next call has returned."""
        address = self._free
        self.core.mem_write(address, data)
        self._free += (len(data) + 8) & ~7
        return address

    def call(self, name, *arguments):
        for register, value in zip(_ARGUMENTS, arguments, strict=False):
            self.core.reg_write(register, value)
        self.core.reg_write(arm_const.UC_ARM_REG_SP, _RAM + _STACK_BYTES)
        self.core.reg_write(arm_const.UC_ARM_REG_LR, _RETURN | 1)
        self.instructions, self._free = 0, _RAM + _STACK_BYTES
        self.core.emu_start(self._symbols[name] | 1, _RETURN)
        return self.core.reg_read(_ARGUMENTS[0])


class EmulatedExpert(Processor):
    """Like edge.Expert. The bytes lie in flash, where a write is a fault."""

    _STATE = _RAM + _RAM_BYTES - 64

    def __init__(self, blob, exact=False):
        super().__init__(library(exact))
        self.core.mem_write(_DATA, blob)
        check(self.call("leafcast_open", self._STATE, _DATA, len(blob)))

    def predict(self, *arguments):
        numbers, texts, values = spelt_out(*arguments)
        packed = [struct.pack("<If?3x", self._text(name), *rest) for name, *rest in values]
        pointers = [*map(self._text, texts), self.put(b"".join(packed))]
        query = self.put(struct.pack("<4i4I", *numbers, *pointers, len(values)))
        answer = self.put(bytes(12))
        check(self.call("leafcast_predict", self._STATE, query, answer))
        return struct.unpack("<3f", self.core.mem_read(answer, 12))

    def _text(self, text):
        return 0 if text is None else self.put(text + b"\0")


def costs(model, table):
    """Each row's instructions, and the most stack. Rows outside the model's area are left out."""
    leaves, queries = model.tree.route(model.positions(table)), samples.edge_arguments(model, table)
    instructions, stack_bytes = [], 0
    for leaf in set(leaves) - {-1}:
        expert = EmulatedExpert(model.experts[leaf], model.is_paper)
        for row in (leaves == leaf).nonzero()[0]:
            expert.predict(*queries[row])
            instructions.append(expert.instructions)
        stack_bytes = max(stack_bytes, expert.stack_bytes)
    return instructions, stack_bytes
