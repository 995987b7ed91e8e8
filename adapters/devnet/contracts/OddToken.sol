// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {Echo} from "./Echo.sol";

/// @title A token that misbehaves on request
/// @author The Mandate authors
/// @notice For tests only: anyone may mint it and switch its quirks.
contract OddToken is ERC20 {
    // The order matches the Quirk constants in token.go, which describe each one.
    enum Quirk {
        ReturnsNothing,
        ReturnsFalse,
        MovesNothing,
        TakesFee,
        HidesFee,
        Paused,
        LogsLookAlike,
        RefusesZero,
        MaxMeansAll,
        ApprovesFromZeroOnly,
        Bytes32Symbol
    }

    address private constant FEE_COLLECTOR = address(0xFEE);
    uint8 private immutable DECIMALS;
    Echo private immutable ECHO = new Echo();

    uint256 private _quirks;
    mapping(address account => bool blocked) private _blocked;
    // Hidden fees are kept apart from ERC20's balances, which cannot change without a log.
    mapping(address account => uint256 amount) private _withheld;

    error TokenPaused();
    error AccountBlocked();
    error ZeroAmount();
    error AllowanceNotZero();

    constructor(string memory symbol_, uint8 decimals_) ERC20("Odd token", symbol_) {
        DECIMALS = decimals_;
    }

    /// @notice Creates tokens, whatever the quirks.
    /// @param to The account that receives them.
    /// @param amount How many, in base units.
    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }

    /// @notice Replaces the set of quirks.
    /// @param quirks One bit for each Quirk.
    function setQuirks(uint256 quirks) external {
        _quirks = quirks;
    }

    /// @notice Makes transfers from and to an account revert, or work again.
    /// @param account The account.
    /// @param blocked Whether its transfers revert.
    function setBlocked(address account, bool blocked) external {
        _blocked[account] = blocked;
    }

    /// @inheritdoc ERC20
    function transfer(address to, uint256 value) public override returns (bool) {
        _pay(msg.sender, to, value);
        return _answer();
    }

    /// @inheritdoc ERC20
    function transferFrom(address from, address to, uint256 value) public override returns (bool) {
        _spendAllowance(from, msg.sender, value);
        _pay(from, to, value);
        return _answer();
    }

    /// @inheritdoc ERC20
    function approve(address spender, uint256 value) public override returns (bool) {
        if (_has(Quirk.ApprovesFromZeroOnly) && value != 0 && allowance(msg.sender, spender) != 0) {
            revert AllowanceNotZero();
        }
        _approve(msg.sender, spender, value);
        return _answer();
    }

    /// @inheritdoc ERC20
    function balanceOf(address account) public view override returns (uint256) {
        return super.balanceOf(account) - _withheld[account];
    }

    /// @inheritdoc ERC20
    function decimals() public view override returns (uint8) {
        return DECIMALS;
    }

    /// @inheritdoc ERC20
    function symbol() public view override returns (string memory text) {
        text = super.symbol();
        if (_has(Quirk.Bytes32Symbol)) _returnRaw(abi.encode(bytes32(bytes(text))));
    }

    function _pay(address from, address to, uint256 value) private {
        if (_has(Quirk.Paused)) revert TokenPaused();
        if (_blocked[from] || _blocked[to]) revert AccountBlocked();
        if (_has(Quirk.RefusesZero) && value == 0) revert ZeroAmount();
        if (_has(Quirk.MaxMeansAll) && value == type(uint256).max) value = balanceOf(from);
        if (_has(Quirk.LogsLookAlike)) ECHO.announce(from, to, value);
        if (_has(Quirk.MovesNothing)) return;

        if (value > balanceOf(from)) revert ERC20InsufficientBalance(from, balanceOf(from), value);
        uint256 fee = value / 100;
        if (_has(Quirk.TakesFee)) {
            _transfer(from, FEE_COLLECTOR, fee);
            value -= fee;
        } else if (_has(Quirk.HidesFee)) {
            _withheld[to] += fee;
        }
        _transfer(from, to, value);
    }

    function _answer() private view returns (bool) {
        if (_has(Quirk.ReturnsNothing)) _returnRaw("");
        return !_has(Quirk.ReturnsFalse);
    }

    function _has(Quirk quirk) private view returns (bool) {
        return (_quirks >> uint8(quirk)) & 1 == 1;
    }

    // Only assembly can end a call with output that breaks the declared return type.
    function _returnRaw(bytes memory output) private pure {
        // solhint-disable-next-line no-inline-assembly
        assembly {
            return(add(output, 32), mload(output))
        }
    }
}
