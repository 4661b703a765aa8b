// Uses a step and has every workflow in its bundle, but exports only one of them.
export { parleyAction } from 'temporal-parley/workflows';
export { delegate as errand } from 'temporal-parley/steps';
