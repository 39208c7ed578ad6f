"""Writes one kernel language twice, as SPIR-V assembly and as PTX, so that no compiler's own growth
stands between a size and its module.

A work-item has the 32-bit variables a, b, count, id, lane (its local id) and its arguments p0, p1,
and so on. Wherever a value is taken, a variable's name or a number will do.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

Value = str | int
VARIABLES = ("a", "b", "count", "id", "lane", "index")
LOCAL_ELEMENTS = 64


class Writer(ABC):
    """Each method adds to the current function. Memory is "global", "local" or "private"."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names = 0

    def fresh(self) -> str:
        self.names += 1
        return f"n{self.names}"

    @contextmanager
    def when_less(self, left: Value, right: Value) -> Iterator[None]:
        after = self.fresh()
        self.leave_unless_less(left, right, after)
        yield
        self.label(after)

    @contextmanager
    def loop(self, rounds: Value) -> Iterator[None]:
        again = self.fresh()
        self.compute("count", "add", 0, 0)
        self.label(again)
        with self.when_less("count", rounds):
            yield
            self.compute("count", "add", "count", 1)
            self.jump(again)

    @abstractmethod
    def begin(self, name: str, values: int, private: int, is_kernel: bool) -> None:
        """Takes the array and so many values, and has so many elements of private memory."""

    @abstractmethod
    def end(self) -> None: ...

    @abstractmethod
    def compute(self, to: str, operation: str, left: Value, right: Value) -> None:
        """The operation is add, mul, and or xor."""

    @abstractmethod
    def load(self, to: str, memory: str, index: Value) -> None: ...

    @abstractmethod
    def store(self, memory: str, index: Value, value: Value) -> None: ...

    @abstractmethod
    def barrier(self) -> None: ...

    @abstractmethod
    def call(self, name: str, value: Value) -> None: ...

    @abstractmethod
    def label(self, name: str) -> None: ...

    @abstractmethod
    def jump(self, label: str) -> None: ...

    @abstractmethod
    def leave_unless_less(self, left: Value, right: Value, label: str) -> None: ...

    @abstractmethod
    def text(self) -> str: ...


class Ptx(Writer):
    @staticmethod
    def value(value: Value) -> str:
        return f"%{value}" if isinstance(value, str) else str(value)

    def address(self, memory: str, index: Value) -> str:
        self.lines.append(f"mad.wide.u32 %at, {self.value(index)}, 4, %{memory};")
        return {"global": "global", "local": "shared", "private": "local"}[memory]

    def begin(self, name: str, values: int, private: int, is_kernel: bool) -> None:
        space = ".param" if is_kernel else ".reg"
        parameters = "".join(f", {space} .u32 value{i}" for i in range(values))
        take = "ld.param.u{} {}, [{}];" if is_kernel else "mov.u{} {}, {};"
        self.lines += [
            f"{'.entry' if is_kernel else '.func'} {name}({space} .u64 array{parameters}) {{",
            f".reg .u32 %p<{values}>, {', '.join(f'%{name}' for name in VARIABLES)};",
            ".reg .u64 %at, %global, %local, %private; .reg .pred %less;",
            f".local .u32 own[{private}]; mov.u64 %private, own; mov.u64 %local, tile;",
            "mov.u32 %a, %ctaid.x; mov.u32 %b, %ntid.x; mov.u32 %lane, %tid.x;",
            "mad.lo.u32 %id, %a, %b, %lane;",
            take.format(64, "%global", "array"),
            *(take.format(32, f"%p{i}", f"value{i}") for i in range(values)),
        ]

    def end(self) -> None:
        self.lines.append("ret; }")

    def compute(self, to: str, operation: str, left: Value, right: Value) -> None:
        opcode = {"add": "add.u32", "mul": "mul.lo.u32", "and": "and.b32", "xor": "xor.b32"}
        self.lines.append(f"{opcode[operation]} %{to}, {self.value(left)}, {self.value(right)};")

    def load(self, to: str, memory: str, index: Value) -> None:
        self.lines.append(f"ld.{self.address(memory, index)}.u32 %{to}, [%at];")

    def store(self, memory: str, index: Value, value: Value) -> None:
        self.lines.append(f"st.{self.address(memory, index)}.u32 [%at], {self.value(value)};")

    def barrier(self) -> None:
        self.lines.append("bar.sync 0;")

    def call(self, name: str, value: Value) -> None:
        self.lines.append(f"call {name}, (%global, {self.value(value)});")

    def label(self, name: str) -> None:
        self.lines.append(f"{name}:")

    def jump(self, label: str) -> None:
        self.lines.append(f"bra {label};")

    def leave_unless_less(self, left: Value, right: Value, label: str) -> None:
        self.lines.append(f"setp.lt.u32 %less, {self.value(left)}, {self.value(right)};")
        self.lines.append(f"@!%less bra {label};")

    def text(self) -> str:
        head = f".version 8.0\n.target sm_90\n.shared .u32 tile[{LOCAL_ELEMENTS}];"
        return "\n".join([head, *self.lines, ""])


class Spirv(Writer):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[str] = []
        self.declarations: dict[str, str] = {}
        self.function = ""

    def declare(self, text: str) -> str:
        return self.declarations.setdefault(text, f"%{self.fresh()}")

    def emit(self, text: str) -> str:
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {text}")
        return name

    def value(self, value: Value) -> str:
        if isinstance(value, int):
            return self.declare(f"OpConstant %int {value}")
        return self.emit(f"OpLoad %int %{self.function}_{value}")

    def assign(self, to: str, text: str) -> None:
        self.lines.append(f"OpStore %{self.function}_{to} {self.emit(text)}")

    def address(self, memory: str, index: Value) -> str:
        at = self.emit(f"OpUConvert %long {self.value(index)}")
        if memory == "global":
            return self.emit(f"OpInBoundsPtrAccessChain %global %{self.function}_array {at}")
        array = "%tile" if memory == "local" else f"%{self.function}_own"
        return self.emit(f"OpInBoundsAccessChain %{memory} {array} {at}")

    def begin(self, name: str, values: int, private: int, is_kernel: bool) -> None:
        self.function = name
        if is_kernel:
            self.entries.append(f'OpEntryPoint Kernel %{name} "{name}"')
        kind = self.declare(f"OpTypeFunction %void %global{' %int' * values}")
        own = self.declare(f"OpTypeArray %int {self.value(private)}")
        self.lines += [
            f"%{name} = OpFunction %void None {kind}",
            f"%{name}_array = OpFunctionParameter %global",
            *(f"%{name}_value{i} = OpFunctionParameter %int" for i in range(values)),
            f"%{self.fresh()} = OpLabel",
            f"%{name}_own = OpVariable {self.declare(f'OpTypePointer Function {own}')} Function",
            *(f"%{name}_{variable} = OpVariable %private Function" for variable in VARIABLES),
            *(f"%{name}_p{i} = OpVariable %private Function" for i in range(values)),
            *(f"OpStore %{name}_p{i} %{name}_value{i}" for i in range(values)),
        ]
        for variable in ("id", "lane"):
            x = self.emit(f"OpCompositeExtract %long {self.emit(f'OpLoad %ids %{variable}')} 0")
            self.assign(variable, f"OpUConvert %int {x}")

    def end(self) -> None:
        self.lines.append("OpReturn\nOpFunctionEnd")

    def compute(self, to: str, operation: str, left: Value, right: Value) -> None:
        opcode = {"add": "IAdd", "mul": "IMul", "and": "BitwiseAnd", "xor": "BitwiseXor"}
        self.assign(to, f"Op{opcode[operation]} %int {self.value(left)} {self.value(right)}")

    def load(self, to: str, memory: str, index: Value) -> None:
        self.assign(to, f"OpLoad %int {self.address(memory, index)}")

    def store(self, memory: str, index: Value, value: Value) -> None:
        self.lines.append(f"OpStore {self.address(memory, index)} {self.value(value)}")

    def barrier(self) -> None:
        group, local_fence = self.value(2), self.value(0x110)
        self.lines.append(f"OpControlBarrier {group} {group} {local_fence}")

    def call(self, name: str, value: Value) -> None:
        self.emit(f"OpFunctionCall %void %{name} %{self.function}_array {self.value(value)}")

    def label(self, name: str) -> None:
        if not self.lines[-1].startswith("OpBranch"):
            self.jump(name)
        self.lines.append(f"%{name} = OpLabel")

    def jump(self, label: str) -> None:
        self.lines.append(f"OpBranch %{label}")

    def leave_unless_less(self, left: Value, right: Value, label: str) -> None:
        less = self.emit(f"OpULessThan %bool {self.value(left)} {self.value(right)}")
        inside = self.fresh()
        self.lines.append(f"OpBranchConditional {less} %{inside} %{label}")
        self.label(inside)

    def text(self) -> str:
        return "\n".join([
            "OpCapability Addresses\nOpCapability Kernel\nOpCapability Int64",
            "OpMemoryModel Physical64 OpenCL",
            *self.entries,
            "OpDecorate %id BuiltIn GlobalInvocationId\nOpDecorate %lane BuiltIn LocalInvocationId",
            "%void = OpTypeVoid\n%bool = OpTypeBool\n%int = OpTypeInt 32 0\n%long = OpTypeInt 64 0",
            "%ids = OpTypeVector %long 3\n%input = OpTypePointer Input %ids",
            "%id = OpVariable %input Input\n%lane = OpVariable %input Input",
            "%global = OpTypePointer CrossWorkgroup %int\n%local = OpTypePointer Workgroup %int",
            f"%private = OpTypePointer Function %int\n%length = OpConstant %long {LOCAL_ELEMENTS}",
            "%elements = OpTypeArray %int %length\n%shared = OpTypePointer Workgroup %elements",
            "%tile = OpVariable %shared Workgroup",
            *(f"{name} = {text}" for text, name in self.declarations.items()),
            *self.lines,
            "",
        ])
