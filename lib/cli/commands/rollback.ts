import type { Command } from 'commander';
import { rollback } from '../../operate/move.js';
import { defineMove } from '../move-command.js';

export default function (command: Command) {
  defineMove(command, rollback, 'the one before the last promotion');
}
