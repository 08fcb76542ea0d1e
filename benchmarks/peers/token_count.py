"""Counts tokens with a real model's tokenizer, which is downloaded from Hugging Face at its first use."""

from tokenizers import Tokenizer


def count(model: str, texts: list[str]) -> int:
    tokenizer = Tokenizer.from_pretrained(model).compile()
    return sum(len(tokenizer.encode(text).ids) for text in texts)
