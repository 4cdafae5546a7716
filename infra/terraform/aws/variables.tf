variable "name" {
  description = "Starts the name of every resource."
  type        = string
  default     = "wadi"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,22}[a-z0-9]$", var.name))
    error_message = "The name must be 2 to 24 lower-case letters, digits and hyphens."
  }
}

variable "dynamodb_journal" {
  description = "Keep the journal in DynamoDB, for quicker commits. A cluster stays with the journal that it began with."
  type        = bool
  default     = false
}

variable "lake" {
  description = "The tables to write: iceberg, delta, both, parquet or none."
  type        = string
  default     = "iceberg"
}

variable "schema_files" {
  description = "Check records against the schema files under schemas/ in the bucket."
  type        = bool
  default     = false
}

variable "public_cidrs" {
  description = "Addresses on the internet that may reach the Kafka port. With none, the load balancer is internal."
  type        = list(string)
  default     = []
}

variable "private_cidrs" {
  description = "Networks besides the VPC's own that may reach the Kafka port, such as peered ones."
  type        = list(string)
  default     = []
}

variable "network" {
  description = "Your own VPC in place of a new one. Shims need a way out to AWS's APIs: a public address, a NAT or endpoints."
  type        = object({ vpc_id = string, subnet_ids = list(string), assign_public_ip = optional(bool, true) })
  default     = null
}

variable "domain" {
  description = "Your own name for the endpoint, and its ACM certificate. Point the name at the output load_balancer_dns."
  type        = object({ name = string, certificate_arn = string })
  default     = null
}

variable "http" {
  description = "Serve the Schema Registry, the lake's catalog and HTTP produce on a Function URL, behind Wadi's log-in."
  type        = bool
  default     = true
}

variable "shim_count" {
  description = "How many shims run. With two, one is left when the other's zone fails."
  type        = number
  default     = 1
}

variable "shim_size" {
  description = "Fargate's CPU units and MiB for each shim."
  type        = object({ cpu = number, memory = number })
  default     = { cpu = 256, memory = 1024 }
}

variable "function_memory" {
  description = "MiB for each instance of the function. Its share of a core follows: 1,769 is a whole one."
  type        = number
  default     = 1024
}

variable "concurrency" {
  description = "The most instances that shims, and HTTP callers, keep busy. -1 is no cap, which a new account's quota may need."
  type        = object({ kafka = optional(number, 100), http = optional(number, 20) })
  default     = {}
}

variable "schedule" {
  description = "When maintenance runs without a shim's asking."
  type        = string
  default     = "rate(1 minute)"
}

variable "log_retention_days" {
  type    = number
  default = 14
}

variable "function_environment" {
  description = "More settings for the function, by their variables' names."
  type        = map(string)
  default     = {}
}

variable "shim_environment" {
  description = "More settings for the shims."
  type        = map(string)
  default     = {}
}

variable "images" {
  description = "The stock images that run the shim, and that fetch its code from the bucket."
  type = object({
    node    = optional(string, "public.ecr.aws/docker/library/node:24-alpine")
    aws_cli = optional(string, "public.ecr.aws/aws-cli/aws-cli:latest")
  })
  default = {}
}

variable "dist" {
  description = "The folder that `npm run package` filled, if it is not this checkout's."
  type        = string
  default     = null
}
