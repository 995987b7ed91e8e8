// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

/// @title A source of look-alike logs
/// @author The Mandate authors
/// @notice Logs transfers that it never made.
contract Echo {
    /// @notice Emits an ERC-20 Transfer log from this contract's address.
    /// @param from The claimed payer.
    /// @param to The claimed payee.
    /// @param amount The claimed amount.
    function announce(address from, address to, uint256 amount) external {
        emit IERC20.Transfer(from, to, amount);
    }
}
