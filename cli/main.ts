#!/usr/bin/env node
import { registerBridge } from './commands/bridge.ts';
import { registerCat } from './commands/cat.ts';
import { registerCost } from './commands/cost.ts';
import { registerExplore } from './commands/explore.ts';
import { registerGenerator } from './commands/generator.ts';
import { registerGroup } from './commands/group.ts';
import { registerMqtt } from './commands/mqtt.ts';
import { registerPerf } from './commands/perf.ts';
import { registerProxy } from './commands/proxy.ts';
import { registerResources } from './commands/resources.ts';
import { registerServers } from './commands/servers.ts';
import { registerTopic } from './commands/topic.ts';
import { registerUser } from './commands/user.ts';
import { createProgram, run } from './program.ts';

const program = createProgram();

// One line for each file in commands/, in the order of `wadi --help`.
program.commandsGroup('Servers:');
registerServers(program);

program.commandsGroup('Gateways:');
registerMqtt(program);
registerBridge(program);
registerProxy(program);

program.commandsGroup('Tools:');
registerTopic(program);
registerCat(program);
registerGroup(program);
registerUser(program);
registerExplore(program);
registerPerf(program);
registerGenerator(program);
registerCost(program);

program.commandsGroup('Resources as files:');
registerResources(program);

program.commandsGroup('Tools:').helpCommand(true);

await run(program, process.argv.slice(2));
