export * from 'temporal-parley/workflows';
export { delegate as errand } from 'temporal-parley/steps';
