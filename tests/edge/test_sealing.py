"""The bytes of an update."""

from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.protocol import updates
from edge.protocol.sealing import masked, seal, unseal
from edge.protocol.signing import Signer

NODE, OTHER = Signer(b"node"), Signer(b"other")


@given(st.binary(max_size=400), st.integers(0, 40))
def test_masking_is_sha_256_in_counter_mode(data, block):
    stream = b"".join(
        sha256(b"key" + (block + i).to_bytes(4, "little")).digest() for i in range(13)
    )
    assert masked(b"key", data, 32 * block) == bytes(
        a ^ b for a, b in zip(data, stream, strict=False)
    )


def test_a_seal_opens_only_unchanged_under_its_key_and_context():
    sealed = seal(NODE, b"here", b"a secret")
    assert unseal(NODE, b"here", sealed) == b"a secret"
    flipped = [
        sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :] for at in range(len(sealed))
    ]
    cut = [sealed[:size] for size in range(len(sealed))]
    assert {unseal(NODE, b"here", each) for each in flipped + cut} == {None}
    assert (unseal(OTHER, b"here", sealed), unseal(NODE, b"there", sealed)) == (None, None)


def test_an_offer_is_for_one_board_and_its_number_cannot_be_raised():
    offer = updates.Offer(5, 77, 6, bytes(16), b"m" * 16, (b"l" * 16, 900), (b"s" * 16, 512))
    frame = offer.pack(NODE, 1)
    assert vars(updates.read_offer(NODE, 1, frame)) == vars(offer)
    assert updates.read_offer(NODE, 2, frame) is None
    assert updates.read_offer(NODE, 1, frame[:1] + b"\x0c" + frame[2:]) is None


@pytest.mark.parametrize("size", [8, 16])
def test_every_bit_of_a_signed_message_and_of_its_tag_counts(size):
    signed = NODE.sign(b"a release", size)
    assert NODE.verified(signed, size) == b"a release"
    flipped = [
        (int.from_bytes(signed) ^ 1 << bit).to_bytes(len(signed)) for bit in range(8 * len(signed))
    ]
    cut = [signed[:length] for length in range(len(signed))]
    assert {NODE.verified(each, size) for each in flipped + cut} == {None}
