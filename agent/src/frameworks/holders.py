"""Names what keeps each GPU tensor alive. holders.c runs it inside the program, on a thread of its own.

It must run none of the program's code. So it reads objects only through built-in types' own descriptors, and knows
objects and classes by id, because hashing or comparing one may call a method.
"""

from __future__ import annotations

import gc
import sys
import time
import types
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, compress, islice, repeat
from typing import Any

# An expression, and words that say where its first name is: ("keep[*]", " in train()").
Path = tuple[str, str]
Edge = tuple[Any, Path]

SECONDS, WIDE_SECONDS = 0.8, 0.1
MOST_TENSORS, MOST_ITEMS, FEW_ITEMS, MOST_NODES, MOST_KEYS, LONGEST_PATH = 4096, 4096, 16, 10_000, 32, 300
# Listing the heap can't be interrupted, so one with more blocks than this isn't searched.
MOST_BLOCKS, MOST_UNREACHED, MOST_ANCESTORS, MOST_LEVELS = 5_000_000, 24, 96, 8
MODULE_PARTS = ("._modules", "._parameters", "._buffers")
SEQUENCES = (list, tuple, deque, set, frozenset)
CYCLE = ", in a reference cycle"

mro_of = type.__dict__["__mro__"].__get__
vars_of = type.__dict__["__dict__"].__get__
name_of = type.__dict__["__name__"].__get__


def is_a(value: Any, *kinds: type) -> bool:
    """isinstance may ask the object for its __class__."""
    return issubclass(type(value), kinds)


def is_library(file: str) -> bool:
    return "-packages/" in file or "/lib/python3" in file or "/lib64/python3" in file or file.startswith("<frozen ")


def locals_of(frame: types.FrameType) -> list[tuple[str, Any]]:
    """Before 3.13, f_locals leaves a copy in the frame, which would keep the values alive."""
    code = frame.f_code
    copies = code.co_flags & 1 and sys.version_info < (3, 13)
    if copies and ("locals" in code.co_names or "vars" in code.co_names):
        return []  # the program may have that copy
    values = frame.f_locals
    if not code.co_flags & 1 and type(values) is not dict:
        return []
    found = list(values.items())
    only_in_frame = sys.getrefcount(values) <= 3
    if copies and only_in_frame:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            values.pop(name, None)
    return named(found)


def named(items: list[tuple[Any, Any]]) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in items if type(name) is str and not name.startswith("__")]


def frame_edges(frame: types.FrameType, where: str) -> Iterator[Edge]:
    if frame.f_code.co_name != "<module>":
        where = f" in {frame.f_code.co_name}(){where}"
    return ((value, (name, where)) for name, value in locals_of(frame))


def namespace_edges(namespace: dict[Any, Any], owner: object) -> Iterator[Edge]:
    prefix = owner + "." if type(owner) is str and owner != "__main__" else ""
    return ((value, (prefix + name, "")) for name, value in named(list(namespace.items())))


def first_items(value: Any) -> list[Any]:
    kind: Any = next(kind for kind in SEQUENCES if is_a(value, kind))
    return list(islice(kind.__iter__(value), MOST_ITEMS))


def short(path: Path) -> str:
    """A container stands for its items."""
    expression, where = path
    while expression.endswith("[*]"):
        expression = expression[:-3]
    return expression + where


class Walk:
    """Goes breadth first from some roots, so that each tensor gets its shortest path."""

    def __init__(self, torch: Any) -> None:
        self.deadline = time.monotonic() + SECONDS
        self.base = getattr(torch._C, "TensorBase", None) or torch._C._TensorBase
        self.tensor_types = self.plain_subclasses(torch.Tensor)
        # Asking for the address of one would copy it.
        self.is_lazy_copy = getattr(torch._C, "_is_cow_tensor", lambda _: False)
        self.wide: list[Edge] = []
        self.finished = True
        self.fields: dict[int, list[tuple[str, Any]]] = {}
        self.seen: dict[int, Edge] = {}
        self.nodes: dict[int, Any] = {}
        self.lines: dict[int, tuple[int, str]] = {}

    def plain_subclasses(self, tensor: type) -> set[int]:
        """A class with its own __torch_dispatch__ may run it even to give a shape."""
        found = {id(tensor)}
        for subclass in type.__subclasses__(tensor):
            if "__torch_dispatch__" not in vars_of(subclass):
                found |= self.plain_subclasses(subclass)
        return found

    def late(self) -> bool:
        is_late = time.monotonic() > self.deadline
        self.finished = self.finished and not is_late
        return is_late

    def get(self, tensor: Any, name: str) -> Any:
        return getattr(self.base, name).__get__(tensor)

    def block_of(self, tensor: Any) -> tuple[int, int]:
        """Returns the address of a tensor's storage, and the tensor's size. Both are 0 if it has none on a GPU."""
        try:
            item_bytes = self.base.element_size(tensor)
            if self.get(tensor, "is_cuda") and not self.is_lazy_copy(tensor):
                address = self.base.data_ptr(tensor) - self.base.storage_offset(tensor) * item_bytes
                return max(address, 0), self.base.numel(tensor) * item_bytes
        except RuntimeError:  # it is sparse, or one of functorch's wrappers
            pass
        return 0, 0

    def shape_of(self, tensor: Any) -> str:
        try:
            return f"{str(self.get(tensor, 'dtype')).removeprefix('torch.')}{list(self.get(tensor, 'shape'))}"
        except RuntimeError:  # it is nested
            return ""

    def graph_size(self, tensor: Any) -> int:
        """Counts the nodes of its graph that no tensor before it had. Reading what they saved would run hooks."""
        before, waiting = len(self.nodes), [self.get(tensor, "grad_fn")]
        while waiting and len(self.nodes) < MOST_NODES:
            node = waiting.pop()
            if node is not None and id(node) not in self.nodes:
                self.nodes[id(node)] = node
                waiting += [following for following, _ in node.next_functions]
        return len(self.nodes) - before

    def note(self, tensor: Any, path: Path) -> None:
        address, size = self.block_of(tensor)
        if address and address not in self.lines:
            # Asking a view for its grad_fn, or whether it is a leaf, may make a node.
            nodes = 0 if self.base._is_view(tensor) else self.graph_size(tensor)
            text = short(path).translate({9: " ", 10: " ", 0: " "})[:LONGEST_PATH]
            self.lines[address] = size, f"{address} {nodes} {int(CYCLE in text)} {text}\t{self.shape_of(tensor)}\n"

    def attributes(self, value: Any) -> Iterator[tuple[str, Any]]:
        kind = type(value)
        if id(kind) not in self.fields:
            members = (item for owner in mro_of(kind) for item in list(vars_of(owner).items()))
            self.fields[id(kind)] = [
                (name, field)
                for name, field in members
                if (name == "__dict__" and is_a(field, types.GetSetDescriptorType, types.MemberDescriptorType))
                or (is_a(field, types.MemberDescriptorType) and "__slots__" in vars_of(field.__objclass__))
            ]
        for name, field in self.fields[id(kind)]:
            try:
                found = field.__get__(value)
            except (AttributeError, TypeError):  # an empty slot
                continue
            if name != "__dict__":
                yield name, found
            elif is_a(found, dict):
                self.seen.setdefault(id(found), (found, self.seen[id(value)][1]))
                yield from ((key, item) for key, item in list(dict.items(found)) if type(key) is str)

    def edges(self, value: Any, path: Path) -> Iterator[Edge]:
        expression, where = path
        if is_a(value, types.FunctionType):
            owner = "a hook's closure" if "_hooks" in expression else f"the closure of {value.__name__}"
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                yield from ((item, (name, f", in {owner} at {short(path)}")) for item in gc.get_referents(cell))
            yield value.__defaults__, (expression + ".__defaults__", where)
        elif is_a(value, BaseException):
            traceback = vars_of(BaseException)["__traceback__"].__get__(value)
            yield traceback, (f"the traceback of {short(path)}", "")
        elif is_a(value, types.TracebackType):
            yield value.tb_next, path
            if value.tb_frame.f_code.co_name != "<module>":
                yield from frame_edges(value.tb_frame, f", in {short(path)}")
        elif is_a(value, dict):
            items, is_part = list(islice(dict.items(value), MOST_ITEMS)), expression.endswith(MODULE_PARTS)
            for key, item in items:
                if is_part and type(key) is str:
                    step = "[*]" if key.isdigit() else "." + key
                    yield item, (expression.rpartition(".")[0] + step, where)
                else:
                    step = f"[{key!r}]" if type(key) is str and len(items) <= MOST_KEYS else "[*]"
                    yield item, (expression + step, where)
        elif is_a(value, *SEQUENCES):
            yield from zip(first_items(value), repeat((expression + "[*]", where)))
        if is_a(value, types.FunctionType, types.TracebackType):
            return
        yield from ((item, (f"{expression}.{name}", where)) for name, item in self.attributes(value))
        if id(type(value)) in self.tensor_types:
            if not self.base._is_view(value) and self.get(value, "is_leaf"):
                yield self.get(value, "grad"), (expression + ".grad", where)
        elif not is_a(value, dict, *SEQUENCES):
            yield from ((item, path) for item in gc.get_referents(value)[:MOST_ITEMS])

    def follow(self, roots: Iterator[Edge], within: dict[int, Any] | None = None) -> None:
        waiting = deque(roots)
        while waiting and not self.late():
            value, path = waiting.popleft()
            if id(value) in self.seen or not gc.is_tracked(value) or (within is not None and id(value) not in within):
                continue
            if (
                is_a(value, type, types.ModuleType, types.FrameType, types.CodeType)
                or len(path[0] + path[1]) > LONGEST_PATH
            ):
                continue
            self.seen[id(value)] = value, path
            with suppress(Exception):  # an odd object, or one that another thread has just changed
                self.visit(value, path, waiting, within is None)

    def visit(self, value: Any, path: Path, waiting: deque[Edge], may_wait: bool) -> None:
        """Models go first, so that a weight is the model's and not the optimizer's. Most of a wide container goes last."""
        if id(type(value)) in self.tensor_types:
            self.note(value, path)
        is_container = may_wait and is_a(value, dict, *SEQUENCES)
        for number, edge in enumerate(self.edges(value, path)):
            if not gc.is_tracked(edge[0]):
                continue
            if edge[1][0].endswith(MODULE_PARTS) or path[0].endswith(MODULE_PARTS):
                waiting.appendleft(edge)
            elif is_container and number >= FEW_ITEMS and id(type(edge[0])) not in self.tensor_types:
                self.wide.append(edge)
            else:
                waiting.append(edge)

    def follow_wide(self) -> None:
        """These are most often a dataset, so they get little time."""
        deadline, self.deadline = self.deadline, min(self.deadline, time.monotonic() + WIDE_SECONDS)
        while self.wide and not self.late():
            edges, self.wide = self.wide, []
            self.follow(iter(edges))
        self.deadline = deadline

    def unreached(self) -> tuple[Any, ...]:
        """Returns some tensors that no walk has come to, of the sizes that take most memory."""
        # The heap is listed, sifted and let go within one call. Another thread that ran meanwhile would fail to
        # resize a tuple that it was building, because the list refers to it.
        objects: list[Any] = []
        fill = map(objects.extend, islice(iter(gc.get_objects, None), 1))
        sift = compress(objects, map(self.tensor_types.__contains__, map(id, map(type, objects))))
        tensors = list(chain(fill, sift, iter(objects.clear, None)))[1:]
        alike: dict[tuple[bool, int], list[Any]] = {}
        for tensor in tensors:
            if id(tensor) not in self.seen and not self.late():
                address, size = self.block_of(tensor)
                if address and address not in self.lines:
                    alike.setdefault((self.get(tensor, "requires_grad"), size), []).append(tensor)
        # One that requires a gradient is most often held by autograd alone.
        kinds = sorted(alike, key=lambda kind: (kind[0], -kind[1] * len(alike[kind])))
        return tuple(tensor for kind in kinds for tensor in alike[kind][: MOST_UNREACHED // 3])[:MOST_UNREACHED]

    def search_back(self) -> None:
        """Goes up from unreached tensors, to a library's globals, a class, a long list or a cycle."""
        level = self.unreached()
        ancestors = {id(tensor): tensor for tensor in level}
        for _ in range(MOST_LEVELS):
            if not level or len(level) > MOST_ANCESTORS or self.late():
                break
            level = referrers(level, ancestors)
            ancestors.update(zip(map(id, level), level))
            level = tuple(value for value in level if self.edges_if_root(value) is None)
        for value in ancestors.values():
            self.follow(self.edges_if_root(value) or iter(()), ancestors)
        if not level:
            self.name_cycles(ancestors)

    def edges_if_root(self, value: Any) -> Iterator[Edge] | None:
        if id(value) in self.seen:
            expression, where = self.seen[id(value)][1]
            return ((item, (expression + "[*]", where)) for item in gc.get_referents(value))
        if type(value) is dict and type(value.get("__name__")) is str:
            return namespace_edges(value, value["__name__"])
        return namespace_edges(dict(vars_of(value)), name_of(value)) if is_a(value, type) else None

    def name_cycles(self, ancestors: dict[int, Any]) -> None:
        """Nothing else refers to these. An object of a class is a better start than a dict or a cell."""
        plain = (dict, list, tuple, types.CellType, types.FunctionType, types.MethodType, types.FrameType)
        for value in sorted(ancestors.values(), key=lambda value: is_a(value, *plain)):
            if id(value) not in self.seen and reaches_itself(value, ancestors):
                if is_a(value, types.FrameType):
                    self.follow(frame_edges(value, CYCLE), ancestors)
                else:
                    self.follow(iter([(value, (name_of(type(value)), CYCLE))]), ancestors)


def is_ours(value: Any) -> bool:
    return is_a(value, types.FrameType) and value.f_globals is globals()


def referrers(level: tuple[Any, ...], known: dict[int, Any]) -> tuple[Any, ...]:
    ours = {id(known), id(level), *known}
    return tuple(value for value in gc.get_referrers(*level) if id(value) not in ours and not is_ours(value))


def reaches_itself(start: Any, within: dict[int, Any]) -> bool:
    reached, waiting = set(), [start]
    while waiting:
        for item in gc.get_referents(waiting.pop()):
            if id(item) in within and id(item) not in reached:
                reached.add(id(item))
                waiting.append(item)
    return id(start) in reached


def running_frames() -> list[types.FrameType]:
    """Each thread's come outermost first."""
    frames: list[types.FrameType] = []
    for frame in sys._current_frames().values():
        at = len(frames)
        current: types.FrameType | None = frame
        while current and not is_ours(current):
            frames.insert(at, current)
            current = current.f_back
    return frames


def roots() -> Iterator[Iterator[Edge]]:
    """Yields the program's own names first, because its user knows them."""
    frames = running_frames()
    own = [frame for frame in frames if not is_library(frame.f_code.co_filename)]
    modules = [
        vars_of(types.ModuleType)["__dict__"].__get__(m)
        for m in list(sys.modules.values())
        if is_a(m, types.ModuleType)
    ]
    scripts = [
        m
        for m in modules
        if m.get("__name__") == "__main__" or (type(m.get("__file__")) is str and not is_library(m["__file__"]))
    ]
    yield chain(
        *(frame_edges(frame, "") for frame in own), *(namespace_edges(m, m.get("__name__", "")) for m in scripts)
    )
    yield iter([(vars(sys).get("last_traceback"), ("the last exception's traceback", ""))])
    handled: dict[int, Any] = getattr(sys, "_current_exceptions", dict)()
    yield ((error, ("the exception being handled", "")) for error in list(handled.values()))
    yield chain(*(frame_edges(frame, "") for frame in frames if is_library(frame.f_code.co_filename)))


def describe(torch: Any, whole_heap: bool) -> bytes:
    walk = Walk(torch)
    for group in roots():
        walk.follow(group)
    walk.follow_wide()
    if whole_heap and sys.getallocatedblocks() < MOST_BLOCKS:
        walk.search_back()
    largest = sorted(walk.lines.values(), reverse=True)[:MOST_TENSORS]
    return "".join([f"{int(walk.finished)}\n", *(line for _, line in largest)]).encode(errors="replace")


def survey(whole_heap: bool) -> bytes:
    """Returns whether it finished in time, and a line for each tensor: address, nodes, cycle, path, a tab and shape."""
    torch, collecting = sys.modules["torch"], gc.isenabled()
    gc.disable()  # a collection would run finalizers, and free the cycles that are to be named
    try:
        with torch._C.DisableTorchFunction():
            return describe(torch, whole_heap)
    finally:
        if collecting:
            gc.enable()
