// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

/// @title A worthless stand-in for USDC
/// @author The Mandate authors
/// @notice A well-behaved token with six decimals that anyone may mint.
contract TestUSDC is ERC20("Test USDC", "USDC") {
    /// @notice Creates tokens.
    /// @param to The account that receives them.
    /// @param amount How many, in base units.
    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    /// @inheritdoc ERC20
    function decimals() public pure override returns (uint8) {
        return 6;
    }
}
