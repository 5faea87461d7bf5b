"""Make features/vocabulary.npz: common nouns for things that can be pictured, with their text embeddings.

    python scripts/vocabulary.py /usr/share/wordnet      # WordNet 3.0's files, as in Debian's wordnet-base

A noun is taken if one of its first senses in WordNet is a thing that ImageNet has pictures of, and if it is common
enough to be one token of the text tower's. Words for people are left out.
"""

import sys
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor
from timm.data import ImageNetInfo

from unida.features import text
from unida.features.spec import specify
from unida.features.weights import SIGLIP, hub_file

UNSUITABLE = {"bitch", "cock", "condom", "dildo", "gat", "nipple", "tit", "vibrator", "ass", "pussy", "swine"}
THINGS = {"05", "06", "13", "17", "20"}  # WordNet's animals, artefacts, foods, natural objects and plants


def nouns(wordnet, tokenizer):
    def lines(name):
        return [line.split() for line in (wordnet / name).read_text().splitlines() if line[0] != " "]

    # Debian's build numbers the senses otherwise than ImageNet does, so the two are matched by their words.
    pictured = {words.lower() for words in ImageNetInfo("imagenet-12k").label_descriptions()}
    words = {
        line[0]: ", ".join(line[4 : 4 + 2 * int(line[3], 16) : 2]) for line in lines("data.noun") if line[1] in THINGS
    }
    senses = {line[0]: [words.get(each, "").lower() for each in line[-int(line[2]) :]] for line in lines("index.noun")}
    tokens = {
        word: tokenizer.piece_to_id(f"▁{word}")
        for word, meanings in senses.items()
        if any(
            each.replace("_", " ") in pictured and each.split(",")[0] == word
            for each in meanings[: 1 + 3 * (len(word) > 4)]
        )
    }
    common = (word for word in sorted(tokens, key=tokens.get) if tokens[word] != tokenizer.unk_id())
    return [word for word in common if len(word) > 2 and word not in UNSUITABLE]


if __name__ == "__main__":
    spec = specify()
    tokenizer = SentencePieceProcessor(str(hub_file(SIGLIP, text.TOKENIZER, spec.revision)))
    words = sorted(nouns(Path(sys.argv[1]), tokenizer))
    rows = text.embed_names(words, spec)
    levels = (127 * rows / np.abs(rows).max(1, keepdims=True)).round().astype(np.int8)
    np.savez_compressed(Path(text.__file__).with_name("vocabulary.npz"), words=words, embeddings=levels)
