"""Labels as people write them."""

import random
from collections import Counter
from pathlib import Path

import pytest
from metashard.errors import MetashardError
from metashard.paths import WORKFLOW
from metashard.settings import complete
from metashard.sheets.declared import TEXT, Declared
from metashard.verdict.ingredients import fold, read_ingredients, vocabulary
from metashard.verdict.labels import resolve_declared, with_taxa
from metashard.verdict.records import Criteria
from metashard.verdict.taxa import Taxa
from simulate.reports import CATTLE, TAXONOMY, finding, judge, made


def entries_of(*rows, own=()):
    taxa = Taxa(TAXONOMY, Criteria.from_config(complete({})), own)
    entries = resolve_declared(Path("declared.tsv"), {"x": list(map(Declared, rows))}, taxa, None)["x"]
    return [entry for entry in entries if entry.kind != TEXT]


def claims(*rows, own=()):
    """Such as `Bos, no Sus, Ovis dairy, ?`: each genus with its claim, and with its kind unless that is flesh."""
    said = []
    for entry in entries_of(*rows, own=own):
        name = entry.taxa[0] if entry.taxa else "?"
        genus = (TAXONOMY[int(name)].name if name.isdecimal() else name).split()[0]
        claim = "no " if entry.share == 0 else "traces " if entry.may_contain else ""
        said.append(f"{claim}{genus} {'' if entry.kind in ('meat', 'fish') else entry.kind}".strip())
    return ", ".join(said)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("Beef|RINDFLEISCH|viande de bœuf|viande de boeuf hachée|Rinderhackfleisch|Kalbsleber|Rind|9913", "Bos"),
        ("Weiderindfleisch|Rind, Wasser, Salz|Salami (Rindfleisch, Salz)|Salami. Zutaten: Rindfleisch", "Bos"),
        ("Hähnchenbrustfilet|Haehnchen|mechanically separated chicken meat|cuisses de poulet", "Gallus"),
        ("ham|Speck|Schweinebauch|Sus_scrofa|Lachsschinken|Schweinelachs|Sus scrofa ferus|sausage (pork)", "Sus"),
        ("Pork, water, rind, salt|hot dog sausage (pork), chocolate bar|pork, ground corinder", "Sus"),
        ("turkey ham|Putenschinken|jambon de dinde|poultry (turkey)|ham (turkey)", "Meleagris"),
        ("Lammlachse, Salz. Rinde nicht zum Verzehr geeignet|lamb. Not for human consumption", "Ovis"),
        ("goat's milk|Ziegenkäse|lait de chèvre|cheese (goat's milk)|Pasteurisierte Ziegenmilch", "Capra dairy"),
        ("lait et crème de chèvre|Fromage au lait de chèvre, sel", "Capra dairy"),
        ("Kuh-, Schaf- und Ziegenmilch|lait de vache, de brebis et de chèvre", "Bos dairy, Ovis dairy, Capra dairy"),
        ("sheep casing|casing (sheep)|Schafsaitling|boyau naturel de mouton", "Ovis extract"),
        ("pork and beef gelatine|gélatine de porc et de bœuf", "Sus extract, Bos extract"),
        ("Eiweiß|Hühnereiweiß|free range egg|œufs", "Gallus egg"),
        ("Alaska-Seelachsfilet|colin d'Alaska|Alaska-Seelachs (Theragra chalcogramma)", "Gadus"),
        ("cabillaud 70%-huile de colza|cod (70%) rapeseed oil", "Gadus, Brassica extract"),
        ("horse mackerel", "Trachurus"),
        ("Sea bass. Farmed in Turkey|filet de bar sauvage", "Dicentrarchus"),
        ("rice flour|Reismehl", "Oryza plant"),
        ("chicken, coconut milk, vegetable stock|Huhn, Kokosmilch, Milchsäure, Tamarinde, Pigmente", "Gallus"),
        ("fromage blanc 0 %, chèvre|eau, lait à 3 % MG, fromage de chèvre", "Bos dairy, Capra dairy"),
        ("lamb (pork)", "Ovis, Sus"),
        ("Schwein (Schweiz), Salz ohne Geschmacksverstärker. Aus ökologischer Landwirtschaft", "Sus"),
        ("Wild Salmon|wild salmon (fish), salt", "Salmo"),
        ("Lait cru et entier de brebis|Salzlakenkäse. Schafmilch, Salz", "Ovis dairy"),
    ],
)
def test_a_word_means_its_taxon(texts, expected):
    for text in texts.split("|"):
        assert claims(text) == expected, text


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("No preservatives, beef, salt|Ohne Zusatzstoffe, Rind, Salz|sans conservateur, bœuf|sugar-free beef", "Bos"),
        (
            "No pork, beef, salt|Pork-free. Beef|schweinefleischfrei, Rindfleisch|No pork. Ingredients: beef",
            "no Sus, Bos",
        ),
        (
            "beef (no pork)|beef (80%) (pork-free)|beef. Does not contain pork|beef, pork: none|beef, 0 % pork",
            "Bos, no Sus",
        ),
        ("beef, free from: pork, horse|beef. No pork, horse|beef, no pork or horse", "Bos, no Sus, no Equus"),
        ("No colours or flavours, beef|sans conservateur ni colorant, bœuf", "Bos"),
        ("Sans gluten, viande de bœuf", "no Triticum plant, Bos"),
        ("No pork, horse or goat", "no Sus, no Equus, no Capra"),
        ("beef, no added sugar, pork", "Bos, Sus"),
        ("beef (may contain pork)|Rind. Kann Spuren von Schwein enthalten.|bœuf, traces de porc", "Bos, traces Sus"),
        ("beef. Made in a factory that handles pork, horse", "Bos, traces Sus, traces Equus"),
        ("salt (may contain pork), beef|Traces of pork, beef 8 %", "traces Sus, Bos"),
        ("soy, vegan", "Glycine plant, no Metazoa vegan"),
        ("Cod (65%), salt. Contains FISH.|Kabeljau (FISCH)|Fish fingers. Ingredients: cod|fish (cod)", "Gadus"),
        ("Feta Cheese (MILK)|Roquefort (lait)|Schafskäse. Enthält Milch|sheep cheese (milk, salt)", "Ovis dairy"),
        ("turkey, flavouring (contains milk)", "Meleagris, Bos extract"),
        ("Nyalafleisch 80 %, Rindertalg|Nyala, beef, salt|viande de nyala, sel, bœuf", "?, Bos"),
        ("Orzo, Armagnac, beef 12 %|Water, beef|Füllung: Rindfleisch|Döner (Rind, Salz)", "Bos"),
        ("Farce 55 % : bœuf, sel|INGREDIENTS, beef|Saucisse de Morteau. Bœuf|Premium sausages, beef 80 %", "Bos"),
        ("Beef, salt. Made with 120 g of beef per 100 g|Beef, salt. Glaze Ingredients: sugar", "Bos"),
        ("Nyala 60 %: beef fat", "?, Bos"),
        ("beef, prok|Rind, Schwienefleisch|bœuf, cochn", "Bos, Sus typo"),
    ],
)
def test_a_words_neighbours_say_what_it_claims(texts, expected):
    for text in texts.split("|"):
        assert claims(text) == expected, text


def test_the_language_is_that_of_all_rows():
    assert (claims("pork", "rind", "salt"), claims("Schwein", "Rind", "Salz")) == ("Sus, ?, ?", "Sus, Bos, ?")
    assert [entries_of(text)[0].taxa for text in ("albacore, salt", "albacore, sel")] == [
        ("Thunnus alalunga",),
        ("Thunnus albacares",),
    ]


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("pork (80%), 10 % beef, Pferdefleisch 0,5 %", [0.8, 0.1, 0.005]),
        ("Viande de porc (min. 80 %), viande de bœuf 15 % MG", [0.8, None]),
        ("meatballs 50 % (beef 60 %, pork 20 %)", [0.3, 0.1]),
        ("Fleisch 13,5 % (Schwein 11,5 %, Rind 2 %)", [0.115, 0.02]),
        ("Schwein 80 %, Rind 10 %. Porc 80 %", [None] * 3),
        ("chicken 12 % (chicken, salt)", [0.12]),
    ],
)
def test_a_percentage_is_of_its_item(text, shares):
    assert [entry.share for entry in entries_of(text)] == pytest.approx(shares)


@pytest.mark.parametrize(
    ("text", "taxa"),
    [
        ("beef or pork", {"Bos taurus", "Bos indicus", "Sus scrofa"}),
        ("fish (haddock, saithe or hake)", {"Melanogrammus aeglefinus", "Pollachius virens", "Merluccius"}),
        ("Thunfisch (Katsuwonus pelamis, Thunnus albacares)", {"Katsuwonus pelamis", "Thunnus albacares"}),
        ("Lachs (Salmo salar)", {"Salmo salar"}),
        ("Jakobsmuscheln", {"Pecten"}),
        ("Garnelen", {"Dendrobranchiata", "Caridea"}),
    ],
)
def test_one_entry_may_mean_several_taxa(text, taxa):
    assert [set(entry.taxa) for entry in entries_of(text)] == [taxa]


def test_no_text_is_refused():
    pieces = [
        *"()[],.:;%&",
        " - ",
        " ",
        "5 %",
        "0 %",
        "beef",
        "no",
        "free",
        "or",
        "and",
        "milk",
        "traces",
        "Zutaten:",
        "xyz",
    ]
    draw, beef = random.Random(1), made("x", [finding(CATTLE, share=1.0)])
    texts = [" ".join(draw.choices(pieces, k=draw.randint(1, 14))) for _ in range(300)]
    for text in (*texts, "a(" * 600 + ")" * 600, "beef, " + "lemon thyme, " * 1000):
        assert judge([beef], {"x": [Declared(text)]}).samples["x"].verdict, text


def test_the_table_gives_each_word_one_meaning_and_names_the_food_species():
    rows = vocabulary().rows
    meanings = Counter(pair for row in rows for pair in {(language, fold(word)) for language, word in row.spellings})
    assert [word for word, count in meanings.items() if count > 1] == []
    named = {taxon for row in rows for taxon in row.taxa}
    species = (line.split("\t")[0] for line in (WORKFLOW / "config/food-species.txt").read_text().splitlines())
    lacking = {name for name in species if not {name, name.split()[0]} & named}
    # Their families have words.
    assert {name.split()[0] for name in lacking} <= {"Procambarus", "Callinectes", "Magallana", "Octopus", "Engraulis"}


def test_a_lab_adds_words_and_replaces_them(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text('word,taxid,kind\n"manzo, bovino",9913.0,\nduck,8839,\nsale,,\nsenza,,no\n')
    own = read_ingredients(path)
    assert claims("sale, Manzo, senza pork", own=own) == "Bos, no Sus"
    assert entries_of("duck", own=own)[0].taxa == ("8839",)
    assert with_taxa(complete({"ingredients": str(path), "targets": "bovino"}), TAXONOMY)["targets"] == ["Bos taurus"]
    for text, message in (("word,kind\na,meat", "needs the columns"), ("word,taxa,kind\na,Bos,cow", "line 2: kind is")):
        path.write_text(text)
        with pytest.raises(MetashardError, match=message):
            read_ingredients(path)


def test_a_mistake_in_the_labs_words_is_pointed_out(tmp_path, capsys):
    (tmp_path / "words.csv").write_text("word,taxa\nvitello,veal\n")
    entries_of("vitello", own=read_ingredients(tmp_path / "words.csv"))
    assert "no taxon or animal is known as 'vitello'" in capsys.readouterr().err


def test_the_same_words_work_in_the_settings(capsys):
    given = {"targets": "Pferdefleisch,beef,9823,Equus,salmon", "host": "human", "tolerated": "Mensch,dog"}
    config = with_taxa(complete(given), TAXONOMY)
    assert config["targets"] == ["Equus caballus", "Bos taurus", "Bos indicus", "9823", "Equus", "salmon"]
    assert (config["host"], config["tolerated"]) == (["Homo sapiens"], ["Homo sapiens", "dog"])
    assert "setting tolerated: the database has no genome of 'dog'" in capsys.readouterr().err
