"""Prints what instrumentation could change. It must print the same under `why` as on its own."""

import asyncio
import dis
import inspect
import multiprocessing
import sys
import threading
import traceback
import warnings

import numpy as np

events = []
counter = 0


class Traced:
    def __init__(self, name):
        self.name = name

    def __getitem__(self, key):
        events.append(("get", self.name, key))
        return Traced("item")

    def __setitem__(self, key, value):
        events.append(("set", self.name, key, value.name))

    def __iadd__(self, other):
        events.append(("iadd", self.name, other.name))
        return self

    def __mul__(self, other):
        events.append(("mul", self.name, other.name))
        return Traced("product")

    def __getattr__(self, name):
        events.append(("getattr", name))
        raise AttributeError(name)

    def __del__(self, log=events.append):
        log(("free", self.name))


class Late:
    def __del__(self, write=sys.__stdout__.write):
        write(f"freed as Python ends {2 * len(self.__dict__)}\n")


def noted(value):
    events.append(("evaluate", value))
    return value


def drop(argument):
    del argument
    events.append("dropped")


def order_and_lifetimes():
    box = Traced("box")
    box[noted(1) : 2, 0] += Traced("a") * Traced("b")
    box[0] = Traced(noted("c"))
    box.name += "!"
    drop(Traced("argument"))
    try:
        Traced("left") * (1 / noted(0))
    except ZeroDivisionError:
        events.append("caught")
    print(events, sorted(locals()))


def hot(count):
    """A docstring."""
    total = 0.0
    for i in range(count):
        global counter
        counter += 1
        total += (half := i / 2) * half
    return total, i, [j * j for j in range(count)][-1], (lambda: -total)(), (lambda: total + 1)()


def failures():
    for fail in (
        lambda: [1][noted(2)] + 1,
        lambda: next(iter(())),
        lambda: np.ones(2).reshape(
            3,
        ),
        lambda: __import__("broken"),
    ):
        try:
            fail()
        except Exception:
            print(traceback.format_exc())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        np.ones(1) / np.zeros(1)
    print([(each.filename, each.lineno) for each in caught])


def suspended():
    def halves():
        yield 1 + (yield 2) * 3

    async def twice():
        return 2 * await asyncio.sleep(0, 4)

    generator = halves()
    print(next(generator) + generator.send(5), asyncio.run(twice()))


if __name__ == "__main__":
    late = Late()
    order_and_lifetimes()
    print(hot(50_000), counter, hot.__doc__)
    failures()
    suspended()
    print([each.opname for each in dis.get_instructions(hot)], hot.__code__.co_names)
    print(len(inspect.stack()), sys.path[0], sys.argv, __file__, __spec__, type(__loader__), sorted(globals()))
    thread = threading.Thread(target=lambda: print(hot(3)))
    thread.start()
    thread.join()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(noted, [1]))
    raise LookupError(counter * 2)
