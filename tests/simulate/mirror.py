"""A small copy of NCBI's file server, and a web server on loopback that misbehaves on request."""

import gzip
import hashlib
import random
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pipeline import EXAMPLE

COLUMNS = "assembly_accession refseq_category taxid species_taxid organism_name version_status assembly_level"
COLUMNS = [*COLUMNS.split(), "genome_rep", "ftp_path", "excluded_from_refseq", "genome_size"]
HOST = "https://ftp.ncbi.invalid"
MORE_TAXA = {  # taxid, parent and rank; lineages are cut short
    "Bos indicus x Bos taurus": (30522, 9903, "species"),
    "Bos primigenius": (9909, 9903, "species"),
    "Bos sp. 7": (900001, 9903, "species"),
    "Ovis orientalis": (469796, 9935, "species"),
    "Ovis ammon": (30527, 9935, "species"),
    "Tenebrio": (7066, 33208, "genus"),
    "Tenebrio molitor": (7067, 7066, "species"),
    "Drosophila melanogaster": (7227, 33208, "species"),
    "Viridiplantae": (33090, 2759, "kingdom"),
    "Citrus": (2706, 33090, "genus"),
    "Citrus x clementina": (85681, 2706, "species"),
    "Citrus sinensis x Citrus trifoliata": (105581, 2706, "species"),
    "Ruspolia": (141337, 33090, "genus"),  # also a bush cricket
    "Ruspolia seticalyx": (141338, 141337, "species"),
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return hashlib.md5(content).hexdigest()


def write_taxonomy(root):
    """The example's, with MORE_TAXA."""
    dump = root / "pub/taxonomy/taxdump.tar.gz"
    texts = {name: (EXAMPLE / "taxonomy" / name).read_text() for name in ("nodes.dmp", "names.dmp")}
    filling = "\t|\t" * (texts["nodes.dmp"].splitlines()[0].count("\t|\t") - 2)
    for name, (taxid, parent, rank) in MORE_TAXA.items():
        texts["nodes.dmp"] += f"{taxid}\t|\t{parent}\t|\t{rank}{filling}\t|\n"
        texts["names.dmp"] += f"{taxid}\t|\t{name}\t|\t\t|\tscientific name\t|\n"
    dump.parent.mkdir(parents=True)
    with tarfile.open(dump, "w:gz") as archive:
        for name, text in texts.items():
            put(root / name, text.encode())
            archive.add(root / name, name)
    put(dump.with_suffix(".gz.md5"), f"{hashlib.md5(dump.read_bytes()).hexdigest()}  {dump.name}\n".encode())


def write_assemblies(root, summary, assemblies):
    """Each is an accession, a taxid, and the cells that differ from a plain assembly's."""
    lines = ["##  See the README.", "#" + "\t".join(COLUMNS)]
    for accession, taxid, cells in assemblies:
        folder = f"genomes/all/{accession[:3]}/{accession}_asm#1"
        name = f"{accession}_asm#1_genomic.fna.gz"
        bases = "".join(random.Random(accession).choices("ACGT", k=30_000))
        md5 = put(root / folder / name, gzip.compress(f">chr1\n{bases}\n".encode(), mtime=0))
        listing = f"{'0' * 32}  ./{accession}_asm#1_cds_from_genomic.fna.gz\n{md5}  ./{name}\n"
        put(root / folder / "md5checksums.txt", listing.encode())
        values = accession, "na", taxid, taxid, f"taxon {taxid}", "latest", "Contig", "Full", f"{HOST}/{folder}/", "na"
        row = dict(zip(COLUMNS, (*values, 3_000_000))) | cells
        lines.append("\t".join(str(row[column]) for column in COLUMNS))
    put(root / "genomes" / summary, "\n".join(lines).encode() + b"\n")


def write_release(root, number, parts, plastids=()):
    """`parts` are the files of mitogenomes, each a list of headers with their bases."""
    files = {f"mitochondrion.{part}.1.genomic.fna.gz": records for part, records in enumerate(parts, 1)}
    if plastids:
        files["plastid.1.1.genomic.fna.gz"] = plastids
    catalog = ""
    for name, records in files.items():
        text = "".join(f">{header}\n{bases}\n" for header, bases in records)
        md5 = put(root / "refseq/release" / name.partition(".")[0] / name, gzip.compress(text.encode(), mtime=0))
        catalog += f"{md5}\t{name}\n"
    put(root / "refseq/release/RELEASE_NUMBER", f"{number}\n".encode())
    put(root / f"refseq/release/release-catalog/release{number}.files.installed", catalog.encode())


@contextmanager
def serving(root, faults, requests):
    """`faults` are by a path's end: what the next requests for it meet. `requests` gets each path and range."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.replace("%23", "#")
            requests.append((path, self.headers["Range"]))
            fault = next((own.pop(0) for end, own in faults.items() if path.endswith(end) and own), None)
            if isinstance(fault, int) or not (root / path[1:]).is_file():
                return self.send_error(fault or 404)
            start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and fault != "no ranges" else 0
            content = (root / path[1:]).read_bytes()[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(
                    {"cut": content[:1000], "stall": content[:1000], "wrong": content[::-1]}.get(fault, content)
                )
            if fault == "stall":
                self.rfile.read(1)  # until the client hangs up

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
