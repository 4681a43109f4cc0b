"""Names on labels that are known to mean no meat or fish, also to a run without the full taxonomy."""

_PLANTS = {
    "Allium cepa": ("onion", "onions"),
    "Allium sativum": ("garlic",),
    "Apium graveolens": ("celery",),
    "Capsicum annuum": ("paprika", "chilli", "chili"),
    "Carum carvi": ("caraway",),
    "Coriandrum sativum": ("coriander",),
    "Cuminum cyminum": ("cumin",),
    "Glycine max": ("soy", "soya", "soybean"),
    "Myristica fragrans": ("nutmeg", "mace"),
    "Origanum majorana": ("marjoram",),
    "Oryza sativa": ("rice",),
    "Petroselinum crispum": ("parsley",),
    "Piper nigrum": ("pepper", "black pepper", "white pepper"),
    "Pisum sativum": ("pea", "peas"),
    "Sinapis alba": ("mustard",),
    "Solanum lycopersicum": ("tomato",),
    "Solanum tuberosum": ("potato",),
    "Thymus vulgaris": ("thyme",),
    "Triticum aestivum": ("wheat",),
    "Zea mays": ("maize", "corn"),
    "Zingiber officinale": ("ginger",),
}
_SPECIES = {name.casefold(): species for species, names in _PLANTS.items() for name in (species, *names)}
_WITHOUT_DNA = {"water", "ice", "salt", "curing salt", "sugar", "dextrose"}


def plant_named(name: str) -> str:
    return _SPECIES.get(_plain(name), "")


def is_known_ingredient(name: str) -> bool:
    return _plain(name) in _SPECIES or _plain(name) in _WITHOUT_DNA


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
