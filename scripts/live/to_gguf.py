"""Converts SmolLM2 from bfloat16 safetensors to a float32 GGUF file, without PyTorch.

Not float16: conda-forge's llama.cpp has no F16C instructions, and is several times slower on it.

Usage: to_gguf.py MODEL_DIR WEIGHTS_SHA256 OUT.gguf
"""

import hashlib
import json
import sys
from pathlib import Path

import gguf
import numpy as np


def read_json(path):
    return json.loads(path.read_bytes())


def add_architecture(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, config, folder):
    tokenizer = read_json(folder / "tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types(
        [gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(ids))]
    )
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(folder / "tokenizer_config.json")["chat_template"])


def read_tensors(weights):
    start = 8 + int.from_bytes(weights[:8], "little")
    for name, entry in json.loads(weights[8:start]).items():
        if name != "__metadata__":
            first, end = entry["data_offsets"]
            halves = np.frombuffer(weights, "<u2", (end - first) // 2, start + first)
            # A bfloat16 is the upper half of a float32.
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def add_tensors(writer, config, weights):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    for name, tensor in read_tensors(weights):
        if heads := rotary_heads.get(name.split(".")[-2]):
            # llama.cpp wants the two halves of each rotary pair side by side.
            pairs = tensor.reshape(heads, 2, -1, tensor.shape[1])
            tensor = pairs.swapaxes(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor)


def main(folder, sha256, out):
    weights = (folder / "model.safetensors").read_bytes()
    if (found := hashlib.sha256(weights).hexdigest()) != sha256:
        sys.exit(f"expected weights with SHA-256 {sha256}, found {found}")
    config = read_json(folder / "config.json")
    writer = gguf.GGUFWriter(out, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, config, folder)
    add_tensors(writer, config, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
