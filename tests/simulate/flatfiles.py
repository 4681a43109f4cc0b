"""GenBank and EMBL records."""

import io
import random

from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

DNA = "".join(random.Random(1).choices("ACGT", k=150))


def flatfile(kind, *taxids, molecule="DNA"):
    """A record for each tuple of taxids, with a source feature for each taxid."""
    text = io.StringIO()
    for number, own in enumerate(taxids, 1):
        record = SeqRecord(Seq(DNA), f"AB00000{number}.1", f"AB00000{number}", annotations={"molecule_type": molecule})
        for taxid in own:
            record.features.append(
                SeqFeature(SimpleLocation(0, 150), "source", qualifiers={"db_xref": f"taxon:{taxid}"})
            )
        SeqIO.write(record, text, kind)
    return text.getvalue().encode()
