"""Counts the vector instructions in the kernels' machine code for this CPU, or for NUMBA_CPU_NAME."""

import re

from metashard._kernels.compiler import compile_module
from metashard._kernels.native import target_cpu, target_machine

KERNELS = {
    "parsing reads": "fastx.parse",
    "packing genomes": "planes.pack_text",
    "mate overlap": "prepare.prepare_pairs",
    "hashing": "sketch.mark_reads",
    "edit distance": "compare.edit_distances",
}

print(f"x86-64, {target_cpu()[0]}\nkernel\tinstructions\t128 bits\t256 bits\t512 bits")
for job, name in KERNELS.items():
    lines = re.findall(r"^\t[a-z].*", target_machine().emit_assembly(compile_module(name)[1]), re.MULTILINE)
    print(job, len(lines), *(sum(f"%{width}mm" in line for line in lines) for width in "xyz"), sep="\t")
