import type { Command } from 'commander';
import { promote } from '../../operate/move.js';
import { defineMove } from '../move-command.js';

export default function (command: Command) {
  defineMove(command, promote, 'the newest');
}
