// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";

/// @title A worthless stand-in for USDC
/// @author The Mandate authors
/// @notice A well-behaved token with six decimals that anyone may mint. It is not Circle's code, but
/// takes EIP-3009 authorizations as theirs does: in the domain "USDC", version "2", with the same logs.
contract TestUSDC is ERC20("Test USDC", "USDC"), EIP712("USDC", "2") {
    /* solhint-disable gas-small-strings */
    bytes32 private constant TRANSFER_TYPE = keccak256(
        "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
    );
    bytes32 private constant CANCEL_TYPE = keccak256("CancelAuthorization(address authorizer,bytes32 nonce)");
    /* solhint-enable gas-small-strings */

    /// @notice Whether an authorization has been used or cancelled.
    mapping(address authorizer => mapping(bytes32 nonce => bool spent)) public authorizationState;

    /// @notice Logged right before the Transfer of an authorization.
    /// @param authorizer The payer.
    /// @param nonce The authorization's nonce.
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);

    /// @notice Logged when a payer withdraws an authorization.
    /// @param authorizer The payer.
    /// @param nonce The authorization's nonce.
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);

    error NotValidNow();
    error AlreadySpent();
    error WrongSigner();

    /// @notice Creates tokens.
    /// @param to The account that receives them.
    /// @param amount How many, in base units.
    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    /// @notice Pays a signed authorization. Anyone may send it.
    /// @param from The payer.
    /// @param to The payee.
    /// @param value How much, in base units.
    /// @param validAfter The block's time must be above this.
    /// @param validBefore The block's time must be below this.
    /// @param nonce Any value that the payer has not spent.
    /// @param v The signature's recovery id, 27 or 28.
    /// @param r The signature's r.
    /// @param s The signature's s, in the lower half.
    function transferWithAuthorization(
        address from,
        address to,
        uint256 value,
        uint256 validAfter,
        uint256 validBefore,
        bytes32 nonce,
        uint8 v,
        bytes32 r,
        bytes32 s
    ) external {
        require(validAfter < block.timestamp && block.timestamp < validBefore, NotValidNow());
        _spend(from, nonce, keccak256(abi.encode(TRANSFER_TYPE, from, to, value, validAfter, validBefore, nonce)), v, r, s);
        emit AuthorizationUsed(from, nonce);
        _transfer(from, to, value);
    }

    /// @notice Makes an unused authorization worthless. Anyone may send it.
    /// @param authorizer The payer.
    /// @param nonce The authorization's nonce.
    /// @param v The signature's recovery id, 27 or 28.
    /// @param r The signature's r.
    /// @param s The signature's s, in the lower half.
    function cancelAuthorization(address authorizer, bytes32 nonce, uint8 v, bytes32 r, bytes32 s) external {
        _spend(authorizer, nonce, keccak256(abi.encode(CANCEL_TYPE, authorizer, nonce)), v, r, s);
        emit AuthorizationCanceled(authorizer, nonce);
    }

    /* solhint-disable func-name-mixedcase */
    /// @notice The EIP-712 domain of authorizations.
    /// @return Its hash.
    function DOMAIN_SEPARATOR() external view returns (bytes32) {
        return _domainSeparatorV4();
    }
    /* solhint-enable func-name-mixedcase */

    /// @inheritdoc ERC20
    function decimals() public pure override returns (uint8) {
        return 6;
    }

    function _spend(address authorizer, bytes32 nonce, bytes32 message, uint8 v, bytes32 r, bytes32 s) private {
        require(!authorizationState[authorizer][nonce], AlreadySpent());
        require(ECDSA.recover(_hashTypedDataV4(message), v, r, s) == authorizer, WrongSigner());
        authorizationState[authorizer][nonce] = true;
    }
}
