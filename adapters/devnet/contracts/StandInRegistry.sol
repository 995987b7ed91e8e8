// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

// solhint-disable use-natspec, gas-calldata-parameters

/// @title A stand-in for both ERC-8004 registries
/// @notice Its two views have the real ones' ABI and rounding. Anyone may set a wallet or post as anybody.
contract StandInRegistry {
    struct Review {
        int128 value;
        uint8 decimals;
        string tag;
    }

    /// @notice The wallet of an identity, or zero.
    mapping(uint256 id => address wallet) public getAgentWallet;
    mapping(uint256 id => mapping(address reviewer => Review[] posted)) private _reviews;

    error NoReviewers();

    function setWallet(uint256 id, address wallet) external {
        getAgentWallet[id] = wallet;
    }

    function post(uint256 id, address reviewer, int128 value, uint8 decimals, string calldata tag) external {
        _reviews[id][reviewer].push(Review(value, decimals, tag));
    }

    /// @notice The mean has the commonest number of decimals, and is rounded towards zero.
    function getSummary(uint256 id, address[] memory reviewers, string memory tag, string memory)
        external
        view
        returns (uint64 count, int128 mean, uint8 decimals)
    {
        if (reviewers.length == 0) revert NoReviewers();
        int256 total;
        uint256[19] memory uses;
        for (uint256 r; r < reviewers.length; ++r) {
            Review[] storage posted = _reviews[id][reviewers[r]];
            for (uint256 i; i < posted.length; ++i) {
                if (bytes(tag).length > 0 && keccak256(bytes(tag)) != keccak256(bytes(posted[i].tag))) continue;
                total += posted[i].value * _unit(posted[i].decimals);
                ++uses[posted[i].decimals];
                ++count;
            }
        }
        for (uint8 d; d < uses.length; ++d) {
            if (uses[d] > uses[decimals]) decimals = d;
        }
        if (count > 0) mean = int128(total / int256(uint256(count)) / _unit(decimals));
    }

    function _unit(uint8 decimals) private pure returns (int256) {
        return int256(10 ** uint256(18 - decimals));
    }
}
